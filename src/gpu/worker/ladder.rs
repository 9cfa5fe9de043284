//! The steps that show whether CUDA works, from loading the library to managed memory.

use super::channel::{Stop, calling, receive, send, step};
use super::describe::{describe, fact};
use super::driver::{self, Device, Driver, Kernel};
use super::system;
use crate::gpu::protocol::{Event, Spared};
use crate::gpu::{Gpu, Library};
use crate::report::{Failure, Fault, StepId, units};

pub const PROBE_PTX: &str = include_str!("../kernels/ptx/probe.ptx");

/// Just under 2 MiB, and no multiple of the block size, so that the kernel's bounds are tested too.
const WORDS: usize = (1 << 19) - 3;
const THREADS: u32 = 256;
const MOST_GPUS: i32 = 64;

pub fn climb() {
    let Some(driver) = step(StepId::Library, None, || {
        let (driver, file) = Driver::load(Library::Cuda)?;
        Ok((file, driver))
    }) else {
        return;
    };
    let gpus = step(StepId::Init, None, || {
        send(&Event::Version(fact(driver.version()).map(units::cuda_version)));
        let gpus = start(driver)?.into_iter().zip(0..).map(|(device, index)| (device, describe(driver, device, index)));
        let gpus: Vec<_> = gpus.inspect(|(_, gpu)| send(&Event::Found(Box::new(gpu.clone())))).collect();
        Ok((gpus.iter().map(|(_, gpu)| gpu.display_name()).collect::<Vec<_>>().join(", "), gpus))
    });
    system::report_mapped_files();
    let Some(gpus) = gpus else { return };

    send(&Event::AskWhichToSpare);
    let spared: Vec<Spared> = receive().unwrap_or_default();
    for (device, gpu) in &gpus {
        let reason_to_spare = spared.iter().find(|spared| gpu.has_uuid(&spared.uuid)).map(|spared| &spared.reason);
        let entered = step(StepId::Context, gpu.index, || match reason_to_spare {
            Some(reason) => Err(Stop::Skipped(reason.clone())),
            None => Ok((gpu.display_name().to_owned(), driver.enter_context(*device)?)),
        });
        if entered.is_some() {
            use_gpu(driver, gpu);
            system::report_mapped_files();
        }
        // The last context goes with the process, which the answer does not wait for.
        if entered.is_some() && gpus.last().is_some_and(|(_, last)| last.index != gpu.index) {
            send(&Event::Within(StepId::Context, gpu.index));
            // After a failed step this returns that step's error again, which is no news.
            // SAFETY: all that `use_gpu` allocated has gone out of scope.
            let _ = unsafe { driver.release_context(*device) };
        }
    }
}

/// `libcuda.so` is the name that Numba, cuDNN 8 and the HPC SDK ask for.
pub fn try_unversioned(start_driver: bool) {
    step(StepId::LibraryUnversioned, None, || {
        let (driver, file) = Driver::load(Library::CudaUnversioned)?;
        if start_driver {
            start(driver)?;
        }
        Ok((file, ()))
    });
}

fn start(driver: Driver) -> driver::Result<Vec<Device>> {
    driver.init()?;
    match driver.device_count()? {
        count @ 1..=MOST_GPUS => (0..count.cast_unsigned()).map(|index| driver.device(index)).collect(),
        count => Err(Failure::new(Fault::Other, "cuDeviceGetCount", format!("it counted {count} GPUs"))),
    }
}

fn use_gpu(driver: Driver, gpu: &Gpu) -> Option<()> {
    let input: Vec<u32> = (0..WORDS as u32).map(|index| index.wrapping_mul(0x9E37_79B9) | 1).collect();
    let expected: Vec<u32> = input.iter().zip(0..).map(|(&word, index)| scrambled(word, index)).collect();
    let mut output = vec![0; WORDS];

    let buffer = step(StepId::Memory, gpu.index, || {
        let buffer = driver.allocate(WORDS)?;
        driver.upload(&buffer, &input)?;
        driver.download(&mut output, &buffer)?;
        compare("cuMemcpyDtoH", &output, &input)?;
        Ok(("2 MiB written and read back".to_owned(), buffer))
    })?;
    let kernel = step(StepId::Jit, gpu.index, || {
        Ok(("compiled with the cache off".to_owned(), driver.compile(PROBE_PTX, c"scramble")?))
    })?;
    step(StepId::Kernel, gpu.index, || {
        // SAFETY: the buffer has that many words.
        unsafe { scramble(driver, kernel, buffer.address())? };
        driver.download(&mut output, &buffer)?;
        compare("cuLaunchKernel", &output, &expected)?;
        Ok((format!("all {WORDS} results are right"), ()))
    })?;

    step(StepId::Pinned, gpu.index, || {
        let mut pinned = driver.allocate_pinned(WORDS)?;
        calling("host access to pinned memory", || pinned.words().copy_from_slice(&input));
        driver.download(pinned.words(), &buffer)?;
        compare("cuMemcpyDtoH into pinned memory", pinned.words(), &expected)?;
        Ok(("2 MiB received from the GPU".to_owned(), ()))
    });
    step(StepId::Managed, gpu.index, || {
        if !gpu.has_managed_memory() {
            return Err(Stop::Skipped("this GPU has no managed memory".to_owned()));
        }
        let mut managed = driver.allocate_managed(WORDS)?;
        calling("host access to managed memory", || managed.words().copy_from_slice(&input));
        // SAFETY: it has that many words, and is not borrowed while the kernel runs.
        unsafe { scramble(driver, kernel, managed.address())? };
        calling("host access to managed memory", || {
            compare("cuLaunchKernel on managed memory", managed.words(), &expected)
        })?;
        Ok(("2 MiB written by the host, changed by a kernel, read back".to_owned(), ()))
    })
}

/// The host's copy of `scramble` in `probe.cu`.
fn scrambled(word: u32, index: u32) -> u32 {
    word.wrapping_mul(2_654_435_761).wrapping_add(index)
}

/// # Safety
/// `address` is that of an allocation of `WORDS` words, to which no reference is held.
unsafe fn scramble(driver: Driver, kernel: Kernel, address: u64) -> driver::Result<()> {
    // SAFETY: the kernel keeps within its count, and has ended when this returns.
    unsafe { driver.launch(kernel, (WORDS as u32).div_ceil(THREADS), THREADS, address, WORDS as u32)? };
    driver.synchronize()
}

pub fn compare(call: &str, actual: &[u32], expected: &[u32]) -> driver::Result<()> {
    if actual == expected {
        return Ok(());
    }
    let wrong: Vec<_> = (0..expected.len()).filter(|&index| actual[index] != expected[index]).collect();
    let first = wrong.first().copied().unwrap_or_default();
    let message = format!(
        "{} of {} results are wrong; number {first} is {:#x} instead of {:#x}",
        wrong.len(),
        expected.len(),
        actual[first],
        expected[first]
    );
    Err(Failure::new(Fault::WrongResult, call, message))
}
