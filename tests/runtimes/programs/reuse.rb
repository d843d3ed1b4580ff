# Makes, runs and frees methods that differ only in their names. Each has a caller of its own.

def now = Process.clock_gettime(Process::CLOCK_PROCESS_CPUTIME_ID)

def spin
  finish = now + Integer(ARGV[1]) / 1000.0
  1000.times { nil } while now < finish
end

numbers = 100...(100 + Integer(ARGV[0]))
numbers.each { |n| eval("def caller_#{n} = brief_#{n}") }
numbers.each do |n|
  eval("def brief_#{n} = spin")
  send("caller_#{n}")
  Object.remove_method("brief_#{n}", "caller_#{n}")
  GC.start
end
