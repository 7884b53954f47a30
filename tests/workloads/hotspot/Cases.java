import java.io.ByteArrayOutputStream;
import java.io.InputStream;
import java.lang.reflect.Method;
import java.nio.charset.StandardCharsets;
import java.util.Random;
import java.util.function.LongUnaryOperator;
import java.util.zip.CRC32;
import javax.crypto.Cipher;
import javax.crypto.spec.SecretKeySpec;

/** Cases SECONDS NAME...: runs the methods of those names, each for that much CPU time. */
public class Cases {
    static double seconds;
    static volatile long sink;
    static volatile Object kept;

    static class Budget {
        final long end = Chain.THREADS.getCurrentThreadCpuTime() + (long) (seconds * 1e9);

        boolean lasts() {
            return Chain.THREADS.getCurrentThreadCpuTime() < end;
        }
    }

    public static long spin(long value) {
        for (long i = 0; i < 200000; i++)
            value = value * 6364136223846793005L + (value >>> 29) + i;
        return value;
    }

    static void chain() {
        Chain.descend(0, seconds);
    }

    // It is called once, so only on-stack replacement can compile it.
    static void replaced() {
        long value = sink;
        for (Budget budget = new Budget(); budget.lasts(); sink = value)
            for (long i = 0; i < 2000000; i++)
                value = value * 6364136223846793005L + (value >>> 29) + i;
    }

    static void deep() {
        Chain.descend(900, seconds);
    }

    static void tooDeep() {
        Chain.descend(1500, seconds);
    }

    // With four receivers nothing is inlined, and the time goes to stubs, prologues and epilogues.
    interface Sided {
        long sides(long value);
    }

    abstract static class Shape implements Sided {
        abstract long corners(long value);
    }

    static class Line extends Shape {
        public long sides(long value) { return value + 1; }
        long corners(long value) { return value ^ 2; }
    }

    static class Triangle extends Shape {
        public long sides(long value) { return value + 3; }
        long corners(long value) { return value ^ 3; }
    }

    static class Square extends Shape {
        public long sides(long value) { return value + 4; }
        long corners(long value) { return value ^ 4; }
    }

    static class Star extends Shape {
        public long sides(long value) { return value + 10; }
        long corners(long value) { return value ^ 5; }
    }

    static long visit(Shape[] shapes, Sided[] sided) {
        long value = 0;
        for (int i = 0; i < 20000; i++)
            value = sided[i % 4].sides(shapes[i % 4].corners(value));
        return value;
    }

    static void dispatch() {
        Shape[] shapes = {new Line(), new Triangle(), new Square(), new Star()};
        for (Budget budget = new Budget(); budget.lasts();)
            sink = visit(shapes, shapes);
    }

    // The tests forbid compiling the second of these, so each call goes through an adapter.
    static long compiledCallee(long a, long b, long c, long d, long e, long f, long g, long h) {
        return a + b + c + d + e + f + g + h;
    }

    static long interpreted(long value) {
        long twice = 2 * value;
        return compiledCallee(value, twice, 3, 4, 5, 6, 7, 8);
    }

    static long compiledCaller(long value) {
        for (int i = 0; i < 2000; i++)
            value = interpreted(value);
        return value;
    }

    static void adapters() {
        for (Budget budget = new Budget(); budget.lasts();)
            sink = compiledCaller(sink);
    }

    static void copy(byte[] bytes) {
        System.arraycopy(bytes, 0, bytes, bytes.length / 2, bytes.length / 2);
    }

    static void arrayCopy() {
        byte[] bytes = new byte[16384];
        for (Budget budget = new Budget(); budget.lasts();)
            for (int i = 0; i < 1000; i++)
                copy(bytes);
    }

    static void checksum() {
        byte[] bytes = new byte[16384];
        CRC32 crc = new CRC32();
        for (Budget budget = new Budget(); budget.lasts();)
            for (int i = 0; i < 1000; i++)
                crc.update(bytes, 0, bytes.length);
    }

    static void encrypt() throws Exception {
        byte[] plain = new byte[256], secret = new byte[256];
        Cipher cipher = Cipher.getInstance("AES/CBC/NoPadding");
        cipher.init(Cipher.ENCRYPT_MODE, new SecretKeySpec(new byte[16], "AES"));
        for (Budget budget = new Budget(); budget.lasts();)
            for (int i = 0; i < 1000; i++)
                cipher.update(plain, 0, plain.length, secret);
    }

    static Object[] link(Object[] nodes) {
        for (int i = 0; i < 20000; i++) {
            Object[] old = (Object[]) nodes[i * 7 % nodes.length];
            nodes[i % nodes.length] = new Object[] {new long[8], old == null ? null : old[0]};
        }
        return nodes;
    }

    static void allocate() {
        Object[] nodes = new Object[20000];
        for (Budget budget = new Budget(); budget.lasts();)
            kept = link(nodes);
    }

    // Loading Late makes the code of optimist() invalid, while a frame of it is on the stack.
    static class Early {
        long value() { return 1; }
    }

    static class Late extends Early {
        long value() { return 2; }
    }

    static void surprise(boolean now) throws Exception {
        if (!now)
            return;
        Class.forName("Cases$Late");
        for (Budget budget = new Budget(); budget.lasts();)
            sink = spin(sink);
    }

    static long optimist(Early early, boolean now) throws Exception {
        surprise(now); // The call that is deoptimised.
        return early.value();
    }

    static void deoptimised() throws Exception {
        Early early = new Early();
        for (Budget budget = new Budget(); budget.lasts();)
            for (int i = 0; i < 10000; i++)
                sink = optimist(early, false);
        optimist(early, true);
    }

    static final RuntimeException FAILURE = new RuntimeException();

    static void fail(int depth) {
        if (depth == 0)
            throw FAILURE;
        fail(depth - 1);
    }

    static void exceptions() {
        for (Budget budget = new Budget(); budget.lasts();) {
            for (int i = 0; i < 100; i++) {
                try {
                    fail(20);
                } catch (RuntimeException expected) {
                    sink++;
                }
            }
        }
    }

    static void lambda() {
        LongUnaryOperator operator = value -> spin(value);
        for (Budget budget = new Budget(); budget.lasts();)
            sink = operator.applyAsLong(sink);
    }

    static long größe計算𠮷(String[][] unused, char letter) {
        return spin(letter);
    }

    static void nonAscii() {
        for (Budget budget = new Budget(); budget.lasts();)
            sink = größe計算𠮷(null, (char) sink);
    }

    static native long down(long value);

    static long up(long value) {
        return spin(value);
    }

    static void jni() {
        for (Budget budget = new Budget(); budget.lasts();)
            sink = down(sink);
    }

    // A virtual thread has no CPU clock, so these do a fixed amount of work.
    static void mounted() {
        for (int i = 0; i < 3000 * seconds; i++)
            sink = spin(sink);
    }

    static void resumed(int depth) {
        if (depth > 0) {
            resumed(depth - 1);
            return;
        }
        for (int i = 0; i < 3000 * seconds; i++) {
            Thread.yield();
            sink = spin(sink);
        }
    }

    static void virtualThreads() throws Exception {
        Method start = Thread.class.getMethod("startVirtualThread", Runnable.class);
        ((Thread) start.invoke(null, (Runnable) Cases::mounted)).join();
        ((Thread) start.invoke(null, (Runnable) () -> resumed(200))).join();
    }

    // Copies of this class differ only in their names, and take each other's memory.
    public static class Plugin_ implements LongUnaryOperator {
        public long applyAsLong(long value) {
            for (long i = 0; i < 300000; i++)
                value = value * 6364136223846793005L + (value >>> 29) + i;
            return value;
        }
    }

    static class Loader extends ClassLoader {
        LongUnaryOperator load(char letter) throws Exception {
            ByteArrayOutputStream file = new ByteArrayOutputStream();
            try (InputStream in = Cases.class.getResourceAsStream("Cases$Plugin_.class")) {
                for (int next; (next = in.read()) >= 0;)
                    file.write(next);
            }
            byte[] bytes = file.toString("ISO-8859-1").replace("Plugin_", "Plugin" + letter)
                    .getBytes(StandardCharsets.ISO_8859_1);
            Class<?> plugin = defineClass(null, bytes, 0, bytes.length);
            return (LongUnaryOperator) plugin.getConstructor().newInstance();
        }
    }

    static void runA() throws Exception {
        LongUnaryOperator plugin = new Loader().load('A');
        for (int i = 0; i < 10; i++)
            sink = plugin.applyAsLong(sink);
    }

    static void runB() throws Exception {
        LongUnaryOperator plugin = new Loader().load('B');
        for (int i = 0; i < 10; i++)
            sink = plugin.applyAsLong(sink);
    }

    static void unloading() throws Exception {
        Random random = new Random(1);
        for (Budget budget = new Budget(); budget.lasts(); System.gc()) {
            if (random.nextBoolean())
                runA();
            else
                runB();
        }
    }

    // Visits each library until the test, which waits for whole stacks, writes a line.
    static void warmUp() throws Exception {
        System.load(System.getProperty("library"));
        while (System.in.available() == 0) {
            for (int i = 0; i < 20; i++)
                sink = down(1);
            for (int i = 0; i < 5000; i++)
                new Budget();
            Thread.sleep(50);
        }
        System.out.println(System.currentTimeMillis());
    }

    public static void main(String[] arguments) throws Exception {
        seconds = Double.parseDouble(arguments[0]);
        for (int i = 1; i < arguments.length; i++)
            Cases.class.getDeclaredMethod(arguments[i]).invoke(null);
        // Names are read from the live process.
        Thread.sleep(500);
    }
}
