# Two threads want the interpreter, and two a lock.
TABLE = Mutex.new

def compute
  now = -> { Process.clock_gettime(Process::CLOCK_THREAD_CPUTIME_ID) }
  deadline = now.call + 0.35
  nil while now.call < deadline
end

def look_up
  TABLE.lock
  TABLE.unlock
end

def rebuild
  TABLE.lock
  waiter = Thread.new { look_up }
  sleep 0.3
  TABLE.unlock
  waiter
end

# The recorder has to find the interpreter first.
sleep 0.3
Array.new(2) { Thread.new { compute } }.each(&:join)
rebuild.join
