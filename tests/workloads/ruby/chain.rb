# Usage: chain.rb SECONDS [DEPTH]
# Spins in a thread for that much CPU time in outer -> middle -> inner, below DEPTH frames.

def inner
  count = 0
  count += 1 while count < 5_000_000
end

def middle
  inner
end

def outer(seconds)
  finish = Process.clock_gettime(Process::CLOCK_THREAD_CPUTIME_ID) + seconds
  middle while Process.clock_gettime(Process::CLOCK_THREAD_CPUTIME_ID) < finish
end

def descend(depth, seconds)
  depth > 1 ? descend(depth - 1, seconds) : outer(seconds)
end

seconds = Float(ARGV[0])
depth = Integer(ARGV[1] || 0)
Thread.new { depth > 0 ? descend(depth, seconds) : outer(seconds) }.join
