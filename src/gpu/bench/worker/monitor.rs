//! Watches a GPU through NVML: for other people's work before the measures, and for clocks, heat
//! and the link during them.

use std::thread;
use std::time::Duration;

use nvml_wrapper::{Device, Nvml};

use crate::gpu::Gpu;
use crate::gpu::protocol::Event;
use crate::gpu::worker::channel::{calling, send};
use crate::gpu::worker::nvml::{aloud, sample};
use crate::report::{Lossy, units};

const INTERVAL: Duration = Duration::from_millis(40);
/// Utilisation is averaged over up to a second, so it can still show our own previous run.
const LOOKS_FOR_IDLE: u32 = 30;

pub struct Monitor(Device<'static>);

impl Monitor {
    pub fn open(gpu: &Gpu) -> Option<Self> {
        let nvml = Box::leak(Box::new(calling("nvmlInit", Nvml::init).ok()?));
        let uuid = gpu.uuid.get()?.as_str();
        calling("nvmlDeviceGetHandleByUUID", || nvml.device_by_uuid(uuid)).ok().map(Self)
    }

    /// What shows that another program is using the GPU.
    pub fn other_user(&self) -> Option<String> {
        let mut percent = 0;
        for _ in 0..LOOKS_FOR_IDLE {
            let now = sample(&self.0, aloud);
            if let Some(bytes) = now.memory_of_a_compute_job() {
                return Some(format!("other processes hold {} of its memory", units::bytes(bytes)));
            }
            percent = now.load_of_a_compute_job()?;
            thread::sleep(INTERVAL);
        }
        Some(format!("it stayed {percent}% busy before any measure began"))
    }

    /// A data-centre card is there as soon as it has a context. A GeForce card needs work first.
    pub fn is_at_its_highest_clocks(&self, gpu: &Gpu) -> bool {
        let (now, Some(board)) = (sample(&self.0, aloud), &gpu.board) else { return false };
        let clocks =
            [(&now.sm_clock_mhz, &board.max_sm_clock_mhz), (&now.memory_clock_mhz, &board.max_memory_clock_mhz)];
        clocks.iter().all(|(now, highest)| highest.is_present() && now.value() >= highest.value())
    }

    pub fn sample_in_background(self) {
        thread::spawn(move || {
            loop {
                thread::sleep(INTERVAL);
                send(&Event::Sampled(Box::new(sample(&self.0, |_| ()))));
            }
        });
    }
}
