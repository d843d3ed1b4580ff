# Forks children that each make a class of their own, at the same address as the others.

def now = Process.clock_gettime(Process::CLOCK_PROCESS_CPUTIME_ID)

def spin
  left = 0.05
  while left > 0
    start = now
    1000.times { nil }
    left -= [now - start, 0.001].min
  end
end

def in_child(n)
  eval("class Job#{n}; def run = spin; end", TOPLEVEL_BINDING)
  send("caller_#{n}", Object.const_get("Job#{n}").new)
  exit!
end

8.times { |n| eval("def caller_#{n}(job) = job.run") }
8.times do |n|
  Process.wait(fork { in_child(n) })
  GC.start
end
