# Spins at the end of many kinds of call chain, and prints its own backtrace of each.

require "zlib"

def report(rounds)
  puts caller_locations(1).reverse.map { |at| "#{at.label}|#{at.path}|#{at.lineno}" }.join(";")
  rounds
end

def spin
  # One line, so that every sample of it has the backtrace that was printed.
  left = report(3_000_000); left -= 1 while left > 0
end

NOISE = Random.new(1).bytes(3_000_000)

def spin_without_the_lock
  Zlib::Deflate.deflate(NOISE, report(9))
end

module Shop
  module Priced
    def price = spin
  end

  class Cart
    include Priced
    @opened = true

    def self.open = spin
    def initialize = spin
    def initialize_copy(_) = spin
    def method_missing(*) = spin
    define_method(:defined_by_block) { spin }

    def total
      [1].each do
        { a: 1 }.each_pair { spin }
      end
    end

    def after_a_match
      "cart" =~ /a/
      spin
    end
  end
end

def in_clauses
  raise "lost"
rescue RuntimeError
  spin
ensure
  spin
end

def spread_over_lines
  [
    0,
    [spin].size,
    1
  ].max
end

def steps_backward
  turns = [nil, 1]
  while turns.pop || spin
    turns.size
  end
end

def generated(name, file, before)
  eval("def #{name}\n x = 1\n#{before}[1].each { spin }\nend", binding, file)
  send(name)
end

def dive(depth)
  depth.zero? ? generated("late_and_deep", "long.rb", "x += 1\n" * 700) : [1].each { dive(depth - 1) }
end

cart = Shop::Cart.new
Shop::Cart.open
cart.total
cart.price
cart.after_a_match
cart.defined_by_block
cart.not_defined
Class.new { def nameless = spin }.new.nameless
[2].each_with_index.map { spin }
# Some versions have these in Ruby, and some of those hide that.
[3].map { 1.downto(1) { spin } }
1.times { spin }
cart.clone
Fiber.new { spin }.resume
in_clauses
spread_over_lines
steps_backward
generated("after_a_gap", "gap.rb", "\n" * 300)
generated("café", "né.rb", "")
generated("合計", "買い物.rb", "")
generated("𠮷田", "💎.rb", "")
dive(500)
Thread.new { spin }.join
# The packer runs while the main thread holds the lock.
packer = Thread.new { spin_without_the_lock }
spin
packer.join
