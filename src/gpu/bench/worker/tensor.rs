//! Tensor core throughput: one product of random matrices that stay on the chip, done again and again.
//!
//! Random data matters: on constant data a card draws less power, and so keeps a higher clock than programs get.

use super::buffers::DeviceArray;
use super::formats::Format;
use super::pattern::{Pattern, wrapping_sum};
use super::rig::Rig;
use super::{Result, timing};
use crate::gpu::bench::Reading;
use crate::gpu::worker::channel::Stop;
use crate::gpu::worker::ladder::compare;
use crate::report::{Failure, Fault, Version};

const THREADS: u32 = 256;
const BLOCKS_PER_MULTIPROCESSOR: u32 = 2;
const ROWS: u64 = 128;
/// After some 30 ms of this work, a card's power limit begins to move its clock by a few percent, and never alike.
const SAMPLE_SECONDS: f64 = 0.001;

/// A way to multiply, and the shape that its kernel gives the matrices.
struct Instruction {
    name: &'static str,
    columns: u64,
    row_words: u64,
    /// How many times one round adds up the product.
    passes: u64,
}

const MMA: Instruction = Instruction { name: "mma", columns: 64, row_words: 32, passes: 8 };
const WGMMA: Instruction = Instruction { name: "wgmma", columns: 128, row_words: 64, passes: 1 };

struct Variant {
    ptx: &'static str,
    instruction: Instruction,
    oldest_gpu: (u32, u32),
    oldest_cuda: &'static str,
}

macro_rules! variant {
    ($file:literal, $instruction:expr, $oldest_gpu:expr, $oldest_cuda:literal) => {
        Variant {
            ptx: include_str!(concat!("../../kernels/ptx/", $file, ".ptx")),
            instruction: $instruction,
            oldest_gpu: $oldest_gpu,
            oldest_cuda: $oldest_cuda,
        }
    };
}

const HOPPER: (u32, u32) = (9, 0);

const FP16: [Variant; 3] = [
    variant!("wgmma_fp16", WGMMA, HOPPER, "12.0"),
    variant!("mma_fp16", MMA, (8, 0), "11.0"),
    variant!("mma_fp16_turing", MMA, (7, 5), "10.2"),
];
const BF16: [Variant; 2] = [variant!("wgmma_bf16", WGMMA, HOPPER, "12.0"), variant!("mma_bf16", MMA, (8, 0), "11.0")];
const TF32: [Variant; 2] = [variant!("wgmma_tf32", WGMMA, HOPPER, "12.0"), variant!("mma_tf32", MMA, (8, 0), "11.0")];
const FP8: [Variant; 2] = [variant!("wgmma_fp8", WGMMA, HOPPER, "12.0"), variant!("mma_fp8", MMA, (8, 9), "12.4")];

pub fn fp16(rig: &Rig) -> Result<Reading> {
    measure(rig, Format::FP16, &FP16)
}

pub fn bf16(rig: &Rig) -> Result<Reading> {
    measure(rig, Format::BF16, &BF16)
}

pub fn tf32(rig: &Rig) -> Result<Reading> {
    measure(rig, Format::TF32, &TF32)
}

pub fn fp8(rig: &Rig) -> Result<Reading> {
    measure(rig, Format::FP8, &FP8)
}

fn measure(rig: &Rig, format: Format, variants: &[Variant]) -> Result<Reading> {
    let Variant { ptx, instruction, .. } = choose(rig, format, variants)?;
    let name = format!("{}_{}", instruction.name, format.name.to_lowercase());
    let (kernel, what) = (rig.kernel(ptx, &name)?, format!("the {} tensor kernel", format.name));
    let blocks = rig.attribute(|it| &it.multiprocessors)? * BLOCKS_PER_MULTIPROCESSOR;

    let a = format.pattern(1).array(rig, ROWS * instruction.row_words * 4)?;
    let b = format.pattern(2).array(rig, instruction.columns * instruction.row_words * 4)?;
    let product = DeviceArray::new(ROWS * instruction.columns * 4)?;
    let checksums = DeviceArray::new(u64::from(blocks * THREADS) * 4)?;
    let launch = |rounds: u32| {
        let arguments = [checksums.address(), product.address(), a.address(), b.address(), rounds.into(), 0];
        // SAFETY: the matrices have the kernel's shapes, and each thread writes one checksum.
        unsafe { kernel.launch(blocks, THREADS, arguments) }
    };
    let rounds = timing::calibrate(SAMPLE_SECONDS, &what, launch)?;
    Pattern::POISON.fill(rig, &product)?;
    Pattern::POISON.fill(rig, &checksums)?;
    let timing = timing::sample_for(SAMPLE_SECONDS, rig, &what, || launch(rounds))?;

    let results = product.read(0, product.words())?;
    verify_product(&what, format, instruction, &results)?;
    verify_checksums(&what, &checksums, wrapping_sum(&results).wrapping_mul(rounds))?;

    let flops_in_a_round = 2 * product.words() * instruction.row_words * format.in_a_word() * instruction.passes;
    let teraflops = flops_in_a_round as f64 * f64::from(rounds) * f64::from(blocks) * 1e-12;
    // The two instructions' sizes differ enough to keep their figures from being compared.
    let (bytes, detail) = (Some(a.bytes() + b.bytes()), format!("with {}", instruction.name));
    Ok(Reading { bytes, detail, ..timing.rate(teraflops) })
}

/// The first variant that both the GPU and the driver can run.
fn choose<'a>(rig: &Rig, format: Format, variants: &'a [Variant]) -> Result<&'a Variant> {
    let capability = match rig.gpu().capability() {
        Some((7, ..5)) if format.name == Format::FP16.name => {
            return Err(Stop::Skipped("Volta's tensor cores need another instruction".to_owned()));
        }
        Some(capability @ (7.., _)) if !rig.gpu().display_name().contains("GTX") => capability,
        _ => return Err(Stop::Skipped("this GPU has no tensor cores".to_owned())),
    };
    // Later GPUs have not kept Hopper's instructions.
    let suits_the_gpu = |variant: &&Variant| match variant.oldest_gpu {
        HOPPER => capability == HOPPER,
        oldest => capability >= oldest,
    };
    let suitable = || variants.iter().filter(suits_the_gpu);
    let Some(lowest) = suitable().map(|variant| Version::new(variant.oldest_cuda)).min() else {
        return Err(Stop::Skipped(format!("this GPU's tensor cores have no {}", format.name)));
    };
    let driver = rig.task.cuda_version.as_ref().unwrap_or(&lowest);
    let runnable = suitable().find(|variant| *driver >= Version::new(variant.oldest_cuda));
    runnable.ok_or_else(|| Stop::Skipped(format!("it needs a driver for CUDA {lowest} or later")))
}

fn verify_product(what: &str, format: Format, instruction: &Instruction, results: &[u32]) -> Result<()> {
    let rows = |seed, count: u64| -> Vec<Vec<f64>> {
        let words = instruction.row_words;
        (0..count).map(|row| format.values(seed, row * words..(row + 1) * words)).collect()
    };
    let (a, b) = (rows(1, ROWS), rows(2, instruction.columns));
    let mut wrong = 0;
    for (index, &bits) in results.iter().enumerate() {
        let expected: f64 = a[index / b.len()].iter().zip(&b[index % b.len()]).map(|(a, b)| a * b).sum();
        let is_right =
            (f64::from(f32::from_bits(bits)) / instruction.passes as f64 - expected).abs() <= format.tolerance;
        wrong += usize::from(!is_right);
    }
    match wrong {
        0 => Ok(()),
        _ => {
            Err(Failure::new(Fault::WrongResult, what, format!("{wrong} of {} results are wrong", results.len()))
                .into())
        }
    }
}

/// Every round of every block must have given the very bits of the product that was verified.
fn verify_checksums(what: &str, checksums: &DeviceArray, expected: u32) -> Result<()> {
    let of_blocks: Vec<u32> =
        checksums.read(0, checksums.words())?.chunks(THREADS as usize).map(wrapping_sum).collect();
    Ok(compare(what, &of_blocks, &vec![expected; of_blocks.len()])?)
}
