#include "runtimes/jitfiles/jit_writers.h"

#include <fnmatch.h>

#include "base/memory.h"

static const struct jit_writer writers[] = {
	{ .name = "Node.js",
	  .files = { "node", "nodejs", "libnode.so*" },
	  .command = "node --perf-basic-prof --interpreted-frames-native-stack app.js",
	  .if_none = "start it as",
	  .if_some = "--perf-prof holds back names until a clean exit, so prefer" },
	{ .name = "JVM",
	  .files = { "java", "libjvm.so" },
	  .command = "java -XX:+PreserveFramePointer -XX:+UnlockDiagnosticVMOptions "
		     "-XX:+DumpPerfMapAtExit App",
	  .if_none = "run 'jcmd PID Compiler.perfmap' now, and next time start it as",
	  .if_some = "run 'jcmd PID Compiler.perfmap' every few minutes, and start it as",
	  .frame_pointers = POINTERS_BY_FLAG },
	{ .name = ".NET",
	  .files = { "dotnet", "libcoreclr.so" },
	  .command = "DOTNET_PerfMapEnabled=3 dotnet app.dll",
	  .if_none = "start it as",
	  .if_some = "its jitdump can stop short, so prefer" },
	{ .name = "PyPy",
	  .files = { "pypy*", "libpypy*" },
	  .command = "PYPYLOG=jit-backend-addr,jit-log-opt-bridge:/tmp/pypy-%d.log pypy3 app.py",
	  .if_none = "start it as",
	  .if_some = "the newest names come at exit, if it was started as",
	  .frame_pointers = POINTERS_NEVER },
	{ .name = "LuaJIT",
	  .files = { "luajit*", "libluajit*" },
	  .command = "LUA_INIT=@tools/luajit-perf-map.lua luajit app.lua",
	  .if_none = "start it with the hook, which is installed in PREFIX/share/stacklog",
	  .if_some = "load the hook before any other code",
	  .frame_pointers = POINTERS_NEVER },
};

const struct jit_writer *jit_writer_of_file(const char *name)
{
	for (const struct jit_writer *writer = writers; writer < writers + COUNT_OF(writers);
	     writer++) {
		for (size_t i = 0; i < COUNT_OF(writer->files) && writer->files[i]; i++) {
			if (fnmatch(writer->files[i], name, 0) == 0)
				return writer;
		}
	}
	return NULL;
}
