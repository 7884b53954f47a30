import java.lang.management.ManagementFactory;
import java.lang.management.ThreadMXBean;

/** Chain SECONDS [DEPTH]: spins for that much CPU time, below DEPTH frames of recursion. */
public class Chain {
    static final ThreadMXBean THREADS = ManagementFactory.getThreadMXBean();
    static volatile long sink;

    static long inner(long value) {
        // JDK 8 keeps no record of where it is in a loop that counts with an int.
        for (long i = 0; i < 20000; i++) // The loop.
            value = value * 6364136223846793005L + (value >>> 29) + i; // The loop's body.
        return value;
    }

    static long middle(long value) {
        return inner(value) + 1; // Calls inner.
    }

    static long outer(long value) {
        for (int i = 0; i < 200; i++)
            value = middle(value); // Calls middle.
        return value;
    }

    static long descend(int depth, double seconds) {
        if (depth > 0)
            return descend(depth - 1, seconds) + 1;
        long end = THREADS.getCurrentThreadCpuTime() + (long) (seconds * 1e9);
        while (THREADS.getCurrentThreadCpuTime() < end)
            sink = outer(sink);
        return 0;
    }

    public static void main(String[] arguments) {
        int depth = arguments.length > 1 ? Integer.parseInt(arguments[1]) : 0;
        descend(depth, Double.parseDouble(arguments[0]));
    }
}
