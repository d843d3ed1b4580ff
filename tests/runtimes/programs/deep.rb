# deep.rb LAYERS MS spins for that much CPU time under a chain of middleware, three frames a layer.

class Middleware
  def initialize(inner) = @inner = [inner]
  def call(finish) = @inner.each { |app| app.call(finish) }
end

class App
  def call(finish)
    while Process.clock_gettime(Process::CLOCK_PROCESS_CPUTIME_ID) < finish
      left = 10_000
      left -= 1 while left > 0
    end
  end
end

chain = (1..Integer(ARGV[0])).reduce(App.new) { |inner, _| Middleware.new(inner) }
chain.call(Process.clock_gettime(Process::CLOCK_PROCESS_CPUTIME_ID) + Integer(ARGV[1]) / 1000.0)
