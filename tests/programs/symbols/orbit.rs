// All CPU time goes to a method.
mod physics {
    pub struct Orbit(pub f64);

    impl Orbit {
        #[inline(never)]
        pub fn advance(&mut self, steps: u64) {
            for i in 0..steps { self.0 = (self.0 + i as f64).sqrt(); } // the hottest line
        }
    }
}

fn main() {
    let mut orbit = physics::Orbit(std::env::args().count() as f64);
    orbit.advance(12_000_000);
    std::process::exit((orbit.0 < 0.0) as i32);
}
