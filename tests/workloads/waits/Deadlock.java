import java.util.concurrent.CountDownLatch;

/** Two threads take two monitors in opposite orders. Prints a line once they are stuck. */
public class Deadlock {
    static final Object ACCOUNTS = new Object(), LEDGER = new Object();
    static final CountDownLatch BOTH_HOLD_ONE = new CountDownLatch(2);

    static void meet() {
        BOTH_HOLD_ONE.countDown();
        while (BOTH_HOLD_ONE.getCount() > 0)
            Thread.yield();
    }

    static void debit() {
        synchronized (ACCOUNTS) {
            meet();
            synchronized (LEDGER) {
                throw new AssertionError();
            }
        }
    }

    static void audit() {
        synchronized (LEDGER) {
            meet();
            synchronized (ACCOUNTS) {
                throw new AssertionError();
            }
        }
    }

    public static void main(String[] arguments) throws InterruptedException {
        Thread teller = new Thread(Deadlock::debit, "teller");
        Thread auditor = new Thread(Deadlock::audit, "auditor");
        teller.start();
        auditor.start();
        while (teller.getState() != Thread.State.BLOCKED
                || auditor.getState() != Thread.State.BLOCKED)
            Thread.sleep(10);
        System.out.println("stuck");
    }
}
