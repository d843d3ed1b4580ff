# Has the JIT compile a new method all the time, branch by branch, under a C iterator.

def now = Process.clock_gettime(Process::CLOCK_PROCESS_CPUTIME_ID)

SOURCE = "def fresh(n)\n#{"n = n.odd? ? n * 3 + 1 : n / 2\n" * 20}end"

def churn = { a: 27 }.each_pair { |_, n| fresh(n) }

finish = now + 0.4
while now < finish
  eval(SOURCE)
  churn
end
