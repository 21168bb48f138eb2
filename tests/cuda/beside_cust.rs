//! A user's program that calls cust itself beside mithra. `scripts/check-install` builds and runs it.

use cust::context::legacy::{Context, ContextFlags};
use cust::device::Device;
use cust::error::CudaError;
use mithra::prelude::*;

fn main() -> Result<(), mithra::BoxError> {
    cust::init(cust::CudaFlags::empty())?;
    let _context = Context::create_and_push(ContextFlags::SCHED_AUTO, Device::get_device(0)?)?;
    let job = Job::over(0..1024).apply(Kernel::trace(|k| k.index())?).aggregate(Sum);
    assert_eq!(job.run(&mithra::Cuda::new()?)?, 523_776.0);

    // It gets the driver's own errors, the calls that mithra never makes, and its own context back.
    assert_eq!(Device::get_device(99).unwrap_err(), CudaError::InvalidDevice);
    assert!(Device::get_device(0)?.total_memory()? > 0);
    cust::stream::Stream::new(cust::stream::StreamFlags::DEFAULT, None)?.synchronize()?;
    Ok(())
}
