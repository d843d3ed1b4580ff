# Has C call a tiny block all the time, so that many samples meet a loop as it starts or ends.

def work
  values = (1..1000).to_a
  finish = Process.clock_gettime(Process::CLOCK_PROCESS_CPUTIME_ID) + 0.5
  values.each { |value| value } while Process.clock_gettime(Process::CLOCK_PROCESS_CPUTIME_ID) < finish
end

work
