# Waits often under a C iterator, and prints its own backtrace of that.

def report(seconds)
  $backtrace ||= caller_locations(1).reverse.map { |at| "#{at.label}|#{at.path}|#{at.lineno}" }
  seconds
end

def nap = sleep(report(0.002))

def work = { a: 1 }.each_pair { nap }

sleep 0.1
left = 100
work while (left -= 1) >= 0
puts $backtrace.join(";")
