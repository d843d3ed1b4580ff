# Spins in a fiber and then in a Ractor.
Warning[:experimental] = false

def cpu_seconds = Process.clock_gettime(Process::CLOCK_PROCESS_CPUTIME_ID)

def spin
  deadline = cpu_seconds + 0.3
  rounds = 0
  rounds += 1 while rounds % 10_000 != 0 || cpu_seconds < deadline
end

def in_fiber = spin
def in_ractor = spin

Fiber.new { in_fiber }.resume
ractor = Ractor.new { in_ractor }
ractor.respond_to?(:join) ? ractor.join : ractor.take
