//! Reruns a test in a process of its own, since the emulator reads its settings only once.

use std::process::{Command, Output};

/// In the child, runs `body` and gives `None`. In the parent, gives what the child did.
pub fn in_child(settings: &[(&str, &str)], body: impl FnOnce()) -> Option<Output> {
    if std::env::var_os("EMULATOR_TEST_CHILD").is_some() {
        body();
        return None;
    }
    let mut child = Command::new(std::env::current_exe().unwrap());
    child.args(["--exact", "--nocapture", std::thread::current().name().unwrap()]);
    child.envs(settings.iter().map(|(name, value)| (format!("MITHRA_EMULATOR_{name}"), value)));
    let output = child.env("EMULATOR_TEST_CHILD", "1").output().unwrap();
    assert!(String::from_utf8_lossy(&output.stdout).contains("running 1 test"));
    Some(output)
}

/// Checks that `body` passes under these settings. The parent gets its standard error.
pub fn with_settings(settings: &[(&str, &str)], body: impl FnOnce()) -> Option<String> {
    let output = in_child(settings, body)?;
    let errors = String::from_utf8(output.stderr).unwrap();
    assert!(output.status.success(), "{errors}");
    Some(errors)
}

/// Checks that `body` passes, and commits one violation for each phrase, in order.
pub fn violates(phrases: &[&str], body: impl FnOnce()) {
    let Some(errors) = with_settings(&[("LENIENT", "1")], body) else { return };
    assert_eq!(errors.lines().count(), phrases.len(), "{errors}");
    for (line, phrase) in errors.lines().zip(phrases) {
        assert!(line.contains(phrase), "`{phrase}` is not in: {line}");
    }
}

/// Checks that each kernel body stops with its code, and with its phrase in the report.
pub fn all_trap(cases: &[(&str, u32, &str)]) {
    violates(&cases.iter().map(|case| case.2).collect::<Vec<_>>(), || {
        for &(body, code, _) in cases {
            assert_eq!(crate::gpu::run(48, body), Err(code), "{body}");
        }
    });
}
