import java.lang.management.ManagementFactory;

/** Spins for the CPU seconds given. Given the path of jcmd too, then has it ask for a map. */
public class JitSpin {
    static volatile long result;

    static long hotLoop(int rounds) {
        long sum = 0;
        for (int i = 0; i < rounds; i++) sum = sum * 31 + (i ^ sum >> 7);
        return sum;
    }

    public static void main(String[] arguments) throws Exception {
        var threads = ManagementFactory.getThreadMXBean();
        long end = threads.getCurrentThreadCpuTime() + (long) (Double.parseDouble(arguments[0]) * 1e9);
        String pid = Long.toString(ProcessHandle.current().pid());

        System.out.println(pid);
        while (threads.getCurrentThreadCpuTime() < end) result = hotLoop(1_000_000);
        if (arguments.length > 1)
            System.exit(new ProcessBuilder(arguments[1], pid, "Compiler.perfmap").start().waitFor());
    }
}
