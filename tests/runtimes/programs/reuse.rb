# Makes, runs and frees methods that differ only in their names. Each has a caller of its own.
# reuse.rb COUNT MS [LONGER_MS]: with LONGER_MS, every tenth runs that long, and the recorder, its
# parent, is stopped during the five before it.

def now = Process.clock_gettime(Process::CLOCK_PROCESS_CPUTIME_ID)

def spin
  left = $ms / 1000.0
  while left > 0
    start = now
    1000.times { nil }
    left -= [now - start, 0.001].min
  end
end

numbers = 100...(100 + Integer(ARGV[0]))
# A plain call would keep the method alive in its cache.
numbers.each { |n| eval("def caller_#{n} = __send__(:brief_#{n})") }
numbers.each do |n|
  $ms = Integer(n % 10 == 9 ? ARGV.last : ARGV[1])
  eval("def brief_#{n} = spin")
  if ARGV[2] && n % 5 == 4
    # These take up what was freed meanwhile, for the recorder to find.
    eval((1..100).map { |i| "def idle_#{n}_#{i} = spin\n" }.join) if n % 10 == 9
    Process.kill(n % 10 == 4 ? :STOP : :CONT, Process.ppid)
  end
  send("caller_#{n}")
  Object.remove_method("brief_#{n}")
  GC.start
end
