use crate::causes::prelude::*;

pub static CAUSE: Cause = Cause {
    id: CauseId::new("windows-commit-limit"),
    title: "Windows ran out of virtual memory while loading CUDA libraries",
    explanation: "Each process that loads a framework's CUDA libraries commits gigabytes. With several data-loader \
        workers, RAM and the page file together are not enough.",
    not_this: "GPU memory has nothing to do with it.",
    fix: "Use fewer workers, let Windows manage a larger page file, or move to a newer PyTorch.",
    avoid: &["Scripts that patch the DLLs are risky, and are undone by every update."],
    signs: &[
        sign(
            Specific,
            Near(
                &["Error loading"],
                r"页面文件太小|ページング ファイルが小さすぎ|файл подкачки слишком мал|auslagerungsdatei ist zu klein",
            ),
        ),
        sign(Specific, Says(&["WinError 1455", "paging file is too small", "os error 1455"])),
    ],
    occurs_on: WINDOWS,
    weigh: Some(weigh),
    ..Cause::BLANK
};

fn weigh(machine: &Machine, _: &Log) -> Answer {
    require(machine.on_windows(), "This is not Windows itself.")?;
    let kernel = machine.kernel()?;
    let limit = kernel.commit_limit_bytes.or_cannot_tell("The limit was not read.")?;
    let ram = *kernel.total_ram_bytes.need("the memory's size")?;
    let [limit, page_file] = [limit, limit.saturating_sub(ram)].map(units::bytes);
    Ok(Claim::warning(format!("All programs together may commit {limit}, of which the page file gives {page_file}")))
}

#[cfg(test)]
pub mod tests {
    use crate::testing::*;

    pub fn examples() -> Vec<Example> {
        let machine = native_windows().with(|it| it.readings.kernel.inner().commit_limit_bytes = Some(17 << 30));
        vec![logged(machine, "OSError: [WinError 1455]", Confirmed)]
    }
}
