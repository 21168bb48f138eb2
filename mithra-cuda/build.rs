//! cust asks the linker for `-lcuda`, although mithra calls the driver only through `dlopen`. Where
//! the linker has no such library, this gives it an empty one. Where it has, that is left in sight,
//! for any other user of cust in the program.

fn main() -> std::io::Result<()> {
    println!("cargo::rerun-if-changed=build.rs");
    #[cfg(feature = "driver")]
    stand_in()?;
    Ok(())
}

#[cfg(feature = "driver")]
fn stand_in() -> std::io::Result<()> {
    use std::path::{Path, PathBuf};

    println!("cargo::rerun-if-env-changed=CUDA_LIBRARY_PATH");
    let linker = std::env::var_os("RUSTC_LINKER").unwrap_or("cc".into());
    let answer = std::process::Command::new(linker).arg("-print-file-name=libcuda.so").output();
    let in_system = answer.is_ok_and(|answer| answer.stdout.starts_with(b"/"));
    let has_library = |folder: &PathBuf| folder.join("libcuda.so").exists();
    let in_toolkit = find_cuda_helper::find_cuda_lib_dirs().iter().any(has_library);
    if let Some(out) = std::env::var_os("OUT_DIR").filter(|_| !in_system && !in_toolkit) {
        std::fs::write(Path::new(&out).join("libcuda.a"), "!<arch>\n")?;
        // Some linkers take nothing but a `.so`, which may be a script.
        std::fs::write(Path::new(&out).join("libcuda.so"), "INPUT(libcuda.a)\n")?;
        println!("cargo::rustc-link-search=native={}", out.display());
    }
    Ok(())
}
