//! Appending text and numbers to a record, several times faster than `write!`.

pub(super) trait Line {
    fn text(&mut self, text: &str) -> &mut Self;

    fn number(&mut self, number: u64) -> &mut Self {
        self.text(itoa::Buffer::new().format(number))
    }

    fn character(&mut self, character: char) -> &mut Self {
        self.text(character.encode_utf8(&mut [0; 4]))
    }

    /// The last `N` digits of `number` in `RADIX`, which is at most 16, with leading zeros.
    fn digits<const N: usize, const RADIX: u64>(&mut self, number: u64) -> &mut Self;
}

impl Line for Vec<u8> {
    #[inline]
    fn text(&mut self, text: &str) -> &mut Self {
        self.extend_from_slice(text.as_bytes());
        self
    }

    #[inline]
    fn digits<const N: usize, const RADIX: u64>(&mut self, mut number: u64) -> &mut Self {
        let mut digits = [0; N];
        for digit in digits.iter_mut().rev() {
            *digit = b"0123456789abcdef"[(number % RADIX) as usize];
            number /= RADIX;
        }
        self.extend_from_slice(&digits);
        self
    }
}
