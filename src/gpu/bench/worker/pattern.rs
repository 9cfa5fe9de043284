//! Test data that the host and the GPU can each work out, and the checks against it.

use super::Result;
use super::buffers::DeviceArray;
use super::rig::{MEMORY_PTX, Rig};
use crate::gpu::worker::ladder::compare;
use crate::report::{Failure, Fault};

/// A prime, so that no power-of-two slip in an address lands on the same word.
const PERIOD: u32 = 65_521;
const THREADS: u32 = 256;

#[derive(Clone, Copy)]
pub struct Pattern {
    seed: u32,
    keep: u32,
    flip: u32,
}

impl Pattern {
    /// What an output holds before a measure, so that a word never written shows.
    pub const POISON: Self = Self { seed: 0, keep: 0, flip: 0xFFFF_DEAD };

    pub fn bits(seed: u32) -> Self {
        Self { seed, keep: !0, flip: 0 }
    }

    /// Floats from 1 to 2 with short fractions, whose sums are exact however they are rounded.
    pub fn floats(seed: u32) -> Self {
        Self { seed, keep: 0x007F_F000, flip: 0x3F80_0000 }
    }

    pub fn masked(seed: u32, random_bits: u32, fixed_bits: u32) -> Self {
        Self { seed, keep: random_bits, flip: fixed_bits }
    }

    pub fn inverted(self) -> Self {
        Self { flip: !self.flip, ..self }
    }

    /// The host's copy of `pattern` in `memory.cu`.
    pub fn word(self, index: u64) -> u32 {
        let place = (index % u64::from(PERIOD)) as u32;
        let word = place.wrapping_add(self.seed.wrapping_mul(PERIOD)).wrapping_add(1).wrapping_mul(2_654_435_761);
        let word = (word ^ (word >> 15)).wrapping_mul(2_246_822_519);
        ((word ^ (word >> 13)) & self.keep) ^ self.flip
    }

    fn period(self) -> Vec<u32> {
        (0..PERIOD).map(|index| self.word(index.into())).collect()
    }

    /// The wrapping sum of the first `count` words.
    pub fn sum(self, count: u64) -> u32 {
        let period = self.period();
        let (whole, rest) = (count / u64::from(PERIOD), count % u64::from(PERIOD));
        wrapping_sum(&period).wrapping_mul(whole as u32).wrapping_add(wrapping_sum(&period[..rest as usize]))
    }

    pub fn fill_host(self, words: &mut [u32]) {
        let period = self.period();
        words.chunks_mut(period.len()).for_each(|chunk| chunk.copy_from_slice(&period[..chunk.len()]));
    }

    pub fn verify_host(self, what: &str, words: &[u32]) -> Result<()> {
        let period = self.period();
        Ok(words.chunks(period.len()).try_for_each(|chunk| compare(what, chunk, &period[..chunk.len()]))?)
    }

    pub fn array(self, rig: &Rig, bytes: u64) -> Result<DeviceArray> {
        let array = DeviceArray::new(bytes)?;
        self.fill(rig, &array).map(|()| array)
    }

    pub fn fill(self, rig: &Rig, array: &DeviceArray) -> Result<()> {
        let arguments = [array.address(), array.words(), self.seed.into(), self.keep.into(), self.flip.into()];
        // SAFETY: those are the parameters of `fill`, and the array has that many words.
        unsafe { rig.kernel(MEMORY_PTX, "fill")?.launch(sweep_blocks(rig)?, THREADS, arguments) }
    }

    pub fn verify(self, rig: &Rig, what: &str, array: &DeviceArray) -> Result<()> {
        let [seed, keep, flip] = [self.seed, self.keep, self.flip].map(u64::from);
        let arguments = |total| [array.address(), array.words(), seed, keep, flip, total];
        // SAFETY: as in `fill`.
        unsafe { verify_every_word(rig, what, array, "count_pattern", arguments, |index| self.word(index)) }
    }
}

/// Has a kernel count the right words, and checks both ends on the host, since a card that
/// miscomputes cannot be the only witness for itself.
///
/// # Safety
/// As for launching the kernel with what `arguments` makes of the address of its count.
pub unsafe fn verify_every_word<const N: usize>(
    rig: &Rig,
    what: &str,
    array: &DeviceArray,
    counting_kernel: &str,
    arguments: impl Fn(u64) -> [u64; N],
    expected: impl Fn(u64) -> u32,
) -> Result<()> {
    let total = DeviceArray::counter()?;
    // SAFETY: the caller answers for the arguments.
    unsafe {
        rig.kernel(MEMORY_PTX, counting_kernel)?.launch(sweep_blocks(rig)?, THREADS, arguments(total.address()))?
    };
    let (right, words) = (u64::from(total.read(0, 1)?[0]), array.words());
    if right != words {
        let message = format!("{} of {words} results are wrong", words.abs_diff(right));
        return Err(Failure::new(Fault::WrongResult, what, message).into());
    }
    let count = words.min(4096);
    for first in [0, words - count] {
        compare(what, &array.read(first, count)?, &(first..first + count).map(&expected).collect::<Vec<_>>())?;
    }
    Ok(())
}

/// Checks a total that kernels have added to.
pub fn verify_total(what: &str, total: &DeviceArray, expected: u32) -> Result<()> {
    Ok(compare(what, &total.read(0, 1)?, &[expected])?)
}

pub fn wrapping_sum(words: &[u32]) -> u32 {
    words.iter().fold(0, |sum, &word| sum.wrapping_add(word))
}

fn sweep_blocks(rig: &Rig) -> Result<u32> {
    Ok(rig.attribute(|it| &it.multiprocessors)? * 32)
}

#[cfg(test)]
mod tests {
    use super::Pattern;

    #[test]
    fn the_short_way_to_a_sum_equals_the_long_way() {
        let (pattern, count) = (Pattern::bits(7), 200_000);
        assert_eq!(pattern.sum(count), (0..count).fold(0u32, |sum, index| sum.wrapping_add(pattern.word(index))));
    }

    #[test]
    fn floats_lie_between_one_and_two() {
        assert!((0..1000).all(|index| (1.0..2.0).contains(&f32::from_bits(Pattern::floats(1).word(index)))));
    }
}
