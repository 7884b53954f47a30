mod shop {
    #[inline(never)]
    pub fn total(limit: u64) {
        for mut count in 0..limit {
            unsafe { std::ptr::write_volatile(&mut count, 0) }
        }
    }
}

struct Größe;

impl Drop for Größe {
    #[inline(never)]
    fn drop(&mut self) {
        for mut count in 0..1_000_000u32 {
            unsafe { std::ptr::write_volatile(&mut count, 1) }
        }
    }
}

extern "C" {
    fn clock() -> i64;
}

fn main() {
    while unsafe { clock() } < 400_000 {
        shop::total(1_000_000);
        drop(Größe);
    }
}
