# Usage: document.rb work|calls|samples SECONDS OUTPUT
# Has rdoc document a part of the standard library, over and over for that much CPU time. It can
# also print Ruby's own view of that: each pair of caller and callee, or samples of its stack.

require 'fileutils'
require 'rdoc/rdoc'

mode, seconds, output = ARGV
sources = %w[logger.rb ostruct.rb tempfile.rb].map { |name| File.join(RbConfig::CONFIG['rubylibdir'], name) }
seen = Hash.new(0)
short = ->(path) { path.start_with?('(eval') ? 'eval' : File.basename(path).sub('.rb>', '.rb') }
place = ->(location) { "#{location.label}\t#{short.call(location.path)}" }

if mode == 'calls'
  # A method in C has no frame yet, and will be shown at the place of its caller.
  TracePoint.new(:call, :b_call, :class, :c_call) do |event|
    frames = caller_locations(1, 3)
    key = [event.event == :c_call && event.method_id]
    frames.each { |frame| key << frame.label << frame.path }
    next if seen.key?(key)

    places = frames.map(&place)
    places.unshift("#{event.method_id}\t#{short.call(frames[0].path)}") if event.event == :c_call
    seen[key] = places.each_cons(2).map { |callee, caller| "#{caller}\t#{callee}" }
  end.enable
  at_exit { puts seen.values.flatten.uniq }
elsif mode == 'samples'
  # Zlib fails when a signal interrupts it.
  require 'rdoc/generator/json_index'
  RDoc::Generator::JsonIndex.prepend(Module.new { def generate_gzipped = nil })
  # Signals merge during a long call of C, so each stands for the time since the last.
  last = nil
  clock = -> { Process.clock_gettime(Process::CLOCK_THREAD_CPUTIME_ID, :microsecond) }
  trap('PROF') do
    spent = clock.call - last if last
    seen[caller_locations(1).map(&place).join("\t")] += spent if spent
    last = clock.call
  end
  parent = Process.pid
  ticker = fork { Process.kill('PROF', parent) while sleep(0.002) && Process.ppid == parent }
  at_exit do
    trap('PROF', 'IGNORE')
    Process.kill('KILL', ticker)
    seen.each { |frames, count| puts "#{count}\t#{frames}" }
  end
end

finish = Process.clock_gettime(Process::CLOCK_PROCESS_CPUTIME_ID) + Float(seconds)
# The second round finds what the first has cached.
1.step do |round|
  FileUtils.rm_rf(output)
  RDoc::RDoc.new.document(['--quiet', '--output', output, *sources])
  break if round >= 2 && Process.clock_gettime(Process::CLOCK_PROCESS_CPUTIME_ID) > finish
end
