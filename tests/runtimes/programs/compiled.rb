# Spins in methods that a JIT has compiled, under two C iterators.

def count(rounds)
  rounds -= 1 while rounds > 0
  "abc" * 3000
end

def work
  { a: 1 }.each_pair { 1.step(2) { count(3000) } }
end

finish = Process.clock_gettime(Process::CLOCK_PROCESS_CPUTIME_ID) + 0.4
work while Process.clock_gettime(Process::CLOCK_PROCESS_CPUTIME_ID) < finish
