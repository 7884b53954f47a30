# Usage: jitted.rb SECONDS
# Short methods that are called often enough to be compiled, with a method in C between them.

def leaf(count)
  count -= 1 while count > 0
end

def relay(list) = list.cycle(1) { |count| leaf(count) }
def driver(list) = relay(list)

def main(seconds)
  finish = Process.clock_gettime(Process::CLOCK_THREAD_CPUTIME_ID) + seconds
  list = [200] * 500
  driver(list) while Process.clock_gettime(Process::CLOCK_THREAD_CPUTIME_ID) < finish
end

Thread.new { main(Float(ARGV[0])) }.join
