//! A matrix product through this machine's own cuBLAS: the speed that real programs see.

use std::ffi::{c_int, c_void};

use libloading::Library;

use super::buffers::DeviceArray;
use super::pattern::Pattern;
use super::rig::Rig;
use super::{Result, timing};
use crate::gpu::bench::Reading;
use crate::gpu::worker::channel::{Stop, calling};
use crate::report::{Failure, Fault};

const GEMM: &str = "cublasGemmEx";
const NAMES: [&str; 3] = match cfg!(windows) {
    true => ["cublas64_13.dll", "cublas64_12.dll", "cublas64_11.dll"],
    false => ["libcublas.so.13", "libcublas.so.12", "libcublas.so.11"],
};
const LARGEST_SIDE: u64 = 8192;
/// Doubling the side takes eight times as long, which must stay under 100 ms.
const SECONDS_TO_DOUBLE: f64 = 0.01;

const TRANSPOSE: c_int = 1;
const AS_IS: c_int = 0;
const REAL_32: c_int = 0;
const REAL_16: c_int = 2;
const COMPUTE_32: c_int = 68;
const DEFAULT_ALGORITHM: c_int = -1;

type Handle = *mut c_void;
#[rustfmt::skip]
type Gemm = unsafe extern "C" fn(
    Handle, c_int, c_int, c_int, c_int, c_int,
    *const f32, u64, c_int, c_int, u64, c_int, c_int, *const f32, u64, c_int, c_int, c_int, c_int,
) -> c_int;

pub fn product(rig: &Rig) -> Result<Reading> {
    let files = NAMES.into_iter().chain(rig.task.conditions.cublas_files.iter().map(String::as_str));
    let Some((file, blas)) = files.filter_map(|file| Some((file, Blas::open(file)?))).next() else {
        return Err(Stop::Skipped("no cuBLAS that works with this driver was found".to_owned()));
    };
    let mut matrices = Matrices::new(rig, 512)?;
    while matrices.side < LARGEST_SIDE && Matrices::bytes(matrices.side * 2) <= rig.budget()? {
        timing::once(GEMM, || blas.multiply(&matrices))?;
        if timing::once(GEMM, || blas.multiply(&matrices))? > SECONDS_TO_DOUBLE {
            break;
        }
        matrices = Matrices::new(rig, matrices.side * 2)?;
    }
    let timing = timing::sample(rig, GEMM, || blas.multiply(&matrices))?;
    matrices.verify()?;
    let side = matrices.side;
    let detail = format!("{side} × {side}, with {file}");
    Ok(Reading { bytes: Some(matrices.a.bytes()), detail, ..timing.rate(2e-12 * (side as f64).powi(3)) })
}

struct Blas {
    handle: Handle,
    gemm: Gemm,
}

impl Blas {
    fn open(file: &str) -> Option<Self> {
        let mut handle = std::ptr::null_mut();
        // SAFETY: the signatures are those of `cublas_api.h`, and the library is never unloaded.
        calling("cublasCreate", || unsafe {
            let library = Box::leak(Box::new(Library::new(file).ok()?));
            let create = library.get::<unsafe extern "C" fn(*mut Handle) -> c_int>("cublasCreate_v2").ok()?;
            let gemm = *library.get::<Gemm>(GEMM).ok()?;
            (create(&raw mut handle) == 0).then_some(Self { handle, gemm })
        })
    }

    fn multiply(&self, Matrices { side, a, b, c }: &Matrices) -> Result<()> {
        let n = *side as c_int;
        // SAFETY: each matrix holds n × n elements of the type that is named beside it.
        #[rustfmt::skip]
        let status = unsafe {
            (self.gemm)(self.handle, TRANSPOSE, AS_IS, n, n, n,
                &1.0, a.address(), REAL_16, n, b.address(), REAL_16, n, &0.0, c.address(), REAL_32, n, COMPUTE_32, DEFAULT_ALGORITHM)
        };
        match status {
            0 => Ok(()),
            // These say that this cuBLAS was not built for the GPU, which is no fault of the GPU's.
            8 | 15 => Err(Stop::Skipped("the cuBLAS that was found does not support this GPU".to_owned())),
            _ => Err(Failure::new(Fault::Other, GEMM, format!("it returned cuBLAS status {status}")).into()),
        }
    }
}

struct Matrices {
    side: u64,
    a: DeviceArray,
    b: DeviceArray,
    c: DeviceArray,
}

impl Matrices {
    fn bytes(side: u64) -> u64 {
        side * side * (2 + 2 + 4)
    }

    fn new(rig: &Rig, side: u64) -> Result<Self> {
        let matrix = |seed| halves(seed).array(rig, side * side * 2);
        Ok(Self { side, a: matrix(1)?, b: matrix(2)?, c: Pattern::POISON.array(rig, side * side * 4)? })
    }

    /// Checks every element at once, as C × 1 = Aᵀ × (B × 1), which takes n² steps instead of n³.
    fn verify(&self) -> Result<()> {
        let side = self.side as usize;
        let (mut b_sums, mut c_sums) = (vec![0.0; side], vec![0.0; side]);
        let add =
            |sums: &mut [f64], column: Vec<f64>| sums.iter_mut().zip(column).for_each(|(sum, value)| *sum += value);
        for column in 0..self.side {
            add(&mut b_sums, self.half_column(halves(2), column));
        }
        for columns in (0..self.side).step_by(256) {
            for column in self.c.read(columns * self.side, 256 * self.side)?.chunks(side) {
                add(&mut c_sums, column.iter().map(|&bits| f32::from_bits(bits).into()).collect());
            }
        }
        // Rounding in FP32 moves a row's sum by far less than one lost term of a single element would.
        let tolerance = 0.25;
        let is_right = |&row: &u64| {
            let expected: f64 = self.half_column(halves(1), row).iter().zip(&b_sums).map(|(a, b)| a * b).sum();
            (c_sums[row as usize] - expected).abs() <= tolerance + expected.abs() * 1e-4
        };
        match side - (0..self.side).filter(is_right).count() {
            0 => Ok(()),
            wrong => Err(Failure::new(Fault::WrongResult, GEMM, format!("{wrong} of {side} rows are wrong")).into()),
        }
    }

    fn half_column(&self, pattern: Pattern, column: u64) -> Vec<f64> {
        // The pattern fixes the exponent, so a half is its sign and 0.5 plus its fraction.
        let value = |half: u32| (0.5 + f64::from(half & 0x3FF) / 2048.0) * if half & 0x8000 == 0 { 1.0 } else { -1.0 };
        let words = (column * self.side / 2..(column + 1) * self.side / 2).map(|index| pattern.word(index));
        words.flat_map(|word| [value(word), value(word >> 16)]).collect()
    }
}

/// Pairs of halves from 0.5 to 1, of either sign.
fn halves(seed: u32) -> Pattern {
    Pattern::masked(seed, 0x83FF_83FF, 0x3800_3800)
}
