# drift.rb ERAS MS: callers, lines and depth change at random under one leaf.
#
# The leaf's caller is named for a checksum of the steps before it. Each era has steps of its own,
# which take the place of the last one's, on other lines. They are old to the collector as they run.

def now = Process.clock_gettime(Process::CLOCK_PROCESS_CPUTIME_ID)

def spin
  left = 5000
  left -= 1 while left > 0
end

def checksum(path) = path.reduce(0) { |total, turn| (total * 5 + turn + 1) % SUMS.size }

STEP = "
def step_%<era>d_%<kind>d(path, at, steps)
  return __send__(SUMS[checksum(path)]) if at == path.size
  return __send__(steps[path[at] & 1], path, at + 1, steps) if path[at] & 2 != 0
  __send__(steps[path[at] & 1], path, at + 1, steps)
end"

SUMS = (0...13).map { |n| eval("def sum_#{n} = spin") }
eras = 10...(10 + Integer(ARGV[0]))
eras.each { |n| eval("def era_#{n}(path, steps) = __send__(steps[0], path, 0, steps)") }
path = []
eras.each do |era|
  steps = [0, 1].map { |kind| eval("\n" * (era % 2 * 10) + format(STEP, era:, kind:)) }
  4.times { GC.start(full_mark: false) }
  finish = now + Integer(ARGV[1]) / 1000.0
  while now < finish
    path = path.first(rand(51)) + Array.new(rand(13)) { rand(4) }
    __send__("era_#{era}", path, steps)
  end
  steps.each { |name| Object.remove_method(name) }
  GC.start
end
