//! cust links `-lcuda`, which would stop a program from starting without a driver. This gives the
//! linker an empty library of that name, and `driver/loader.rs` supplies the calls.

use std::path::PathBuf;

fn main() -> std::io::Result<()> {
    println!("cargo::rerun-if-changed=build.rs");
    if let Some(out) = std::env::var_os("OUT_DIR").filter(|_| cfg!(feature = "driver")) {
        let out = PathBuf::from(out);
        std::fs::write(out.join("libcuda.a"), "!<arch>\n")?;
        // Some linkers take nothing but a `.so`, which may be a script.
        std::fs::write(out.join("libcuda.so"), "INPUT(libcuda.a)\n")?;
        println!("cargo::rustc-link-search=native={}", out.display());
    }
    Ok(())
}
