mod cart {
    pub struct Cart<T>(pub Vec<T>);

    impl<T: Copy + Into<u64>> Cart<T> {
        #[inline(never)]
        pub fn total(&self) -> u64 {
            self.0.iter().map(|&price| price.into()).sum()
        }
    }
}

fn main() {
    let prices: Vec<u32> = std::env::args().map(|word| word.len() as u32).collect();
    println!("{}", cart::Cart(prices).total());
}
