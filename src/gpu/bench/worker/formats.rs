//! The number formats of tensor cores, and random data in each: either sign, every bit of the fraction, and sizes
//! from 1/8 to 2.

use std::ops::Range;

use super::pattern::Pattern;

#[derive(Clone, Copy)]
pub struct Format {
    pub name: &'static str,
    bits: u32,
    exponent_bits: u32,
    fraction_bits: u32,
    /// How far rounding may move the sum of a few hundred products.
    pub tolerance: f64,
}

/// A quarter of the smallest product, so that a term that is left out of the product shows.
const WITH_FULL_SUMS: f64 = 1.0 / 256.0;

impl Format {
    pub const FP16: Self =
        Self { name: "FP16", bits: 16, exponent_bits: 5, fraction_bits: 10, tolerance: WITH_FULL_SUMS };
    pub const BF16: Self = Self { name: "BF16", exponent_bits: 8, fraction_bits: 7, ..Self::FP16 };
    pub const TF32: Self = Self { name: "TF32", bits: 32, exponent_bits: 8, ..Self::FP16 };
    /// E4M3. Ada and Hopper keep only 14 bits of its sums.
    pub const FP8: Self = Self { name: "FP8", bits: 8, exponent_bits: 4, fraction_bits: 3, tolerance: 0.5 };

    pub fn in_a_word(self) -> u64 {
        (32 / self.bits).into()
    }

    /// The exponent's lowest two bits are random, and the rest are those of 1.
    pub fn pattern(self, seed: u32) -> Pattern {
        let (sign, exponent_of_one) = (1 << (self.bits - 1), (1 << (self.exponent_bits - 1)) - 1);
        let random = sign | self.varying_bits() << self.unused_bits();
        let fixed = (exponent_of_one & !3) << (self.fraction_bits + self.unused_bits());
        let in_every_number = |mask: u32| (0..32).step_by(self.bits as usize).map(|shift| mask << shift).sum();
        Pattern::masked(seed, in_every_number(random), in_every_number(fixed))
    }

    /// The numbers in these words of that pattern.
    pub fn values(self, seed: u32, words: Range<u64>) -> Vec<f64> {
        let pattern = self.pattern(seed);
        let mut values = Vec::new();
        for word in words.map(|index| pattern.word(index)) {
            values.extend((0..32).step_by(self.bits as usize).map(|shift| self.value(word >> shift)));
        }
        values
    }

    fn value(self, number: u32) -> f64 {
        let (varying, one) = (number >> self.unused_bits() & self.varying_bits(), 1 << self.fraction_bits);
        let size = f64::from((one + varying % one) << (varying / one)) / f64::from(8 * one);
        if number >> (self.bits - 1) & 1 == 0 { size } else { -size }
    }

    fn varying_bits(self) -> u32 {
        (1 << (self.fraction_bits + 2)) - 1
    }

    /// TF32 fills only the top of its word.
    fn unused_bits(self) -> u32 {
        self.bits - 1 - self.exponent_bits - self.fraction_bits
    }
}

#[cfg(test)]
mod tests {
    use super::Format;

    #[test]
    fn numbers_have_the_values_that_their_standards_give_them() {
        assert_eq!([0x3C00, 0xB800, 0x3FFF].map(|bits| Format::FP16.value(bits)), [1.0, -0.5, 2.0 - 1.0 / 1024.0]);
        assert_eq!([0x3F80, 0xBE40].map(|bits| Format::BF16.value(bits)), [1.0, -0.1875]);
        assert_eq!([0x38, 0xBF, 0x20].map(|bits| Format::FP8.value(bits)), [1.0, -1.875, 0.125]);
        let floats: Vec<f64> =
            (0..500).map(|index| f32::from_bits(Format::TF32.pattern(1).word(index)).into()).collect();
        assert_eq!(Format::TF32.values(1, 0..500), floats);
    }
}
