use crate::causes::signs::*;
use crate::causes::{Answer, Cause, Claim, Machine};
use crate::logs::Log;

pub static CAUSE: Cause = Cause {
    id: "zlibwapi-missing",
    title: "cuDNN 8 needs zlibwapi.dll on Windows",
    explanation: "cuDNN 8.3 to 8.9 load a 64-bit zlibwapi.dll that they do not bring. It also shows as error 126 or \
        193 from cudnn_cnn_infer64_8.dll.",
    not_this: "It arises only on Windows itself.",
    fix: "Use cuDNN 9, or put the 64-bit zlibwapi.dll from NVIDIA's cuDNN guide on PATH.",
    avoid: &["Never take a DLL from a download site."],
    signs: &[
        sign(95, Says(&["zlibwapi.dll"])),
        sign(80, Says(&["cudnn_cnn_infer64_8.dll. Error code 126", "cudnn_cnn_infer64_8.dll. Error code 193"])),
    ],
    check: Some(check),
    weigh: Some(weigh),
    knows_windows: true,
    ..Cause::BLANK
};

fn check(machine: &Machine) -> Option<Claim> {
    let zlib = machine.toolkits()?.zlibwapi.as_ref().filter(|zlib| zlib.file.is_none())?;
    Some(Claim::warning(format!("{} loads zlibwapi.dll, and no folder on PATH has a 64-bit one", zlib.needed_by)))
}

/// A program may bring a cuDNN of its own, which no probe sees.
fn weigh(machine: &Machine, _: &Log) -> Option<Answer> {
    Some(match machine.toolkits().and_then(|toolkits| toolkits.zlibwapi.as_ref()?.file.as_ref()) {
        Some(file) => Answer::RuledOut(format!("{file} is on PATH, and has 64 bits.")),
        None => Answer::possible(format!(
            "No cuDNN on PATH needs it, but the program may bring its own. To try: {}",
            CAUSE.fix
        )),
    })
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::causes::testing::*;

    #[test]
    fn a_cudnn_that_needs_it_where_there_is_none() {
        let with = |file: Option<&str>| {
            let zlib = crate::facts::toolkits::zlib::Zlib {
                needed_by: r"C:\cudnn\cudnn_cnn_infer64_8.dll".into(),
                file: file.map(Into::into),
            };
            native_windows().with_tools(|tools| tools.zlibwapi = Some(zlib))
        };
        assert_fires!(with(None));
        assert_silent(&CAUSE, &with(Some(r"C:\zlib\zlibwapi.dll")));
    }

    #[test]
    fn its_message_leads_to_it() {
        assert_leads(&CAUSE, WINDOWS, "Could not locate zlibwapi.dll.");
    }
}
