mod shop {
    #[inline(never)]
    pub fn total(limit: u64) {
        for mut count in 0..limit {
            unsafe { std::ptr::write_volatile(&mut count, 0) }
        }
    }
}

extern "C" {
    fn clock() -> i64;
}

fn main() {
    while unsafe { clock() } < 250_000 {
        shop::total(1_000_000);
    }
}
