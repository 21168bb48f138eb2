//! A kernel in serde.

use serde::{Deserialize, Deserializer, Serialize, Serializer, de, ser};

use super::{Kernel, KernelValue};
use crate::error::Error;
use crate::program::stored::StoredKernel;

/// Stores the program, the parameters, the seed and the precision. Every later release reads it, and
/// gives the same bits.
impl<V> Serialize for Kernel<V> {
    fn serialize<W: Serializer>(&self, writer: W) -> Result<W::Ok, W::Error> {
        let stored = StoredKernel::new(self.callee(), self.seed, self.precision);
        stored.map_err(ser::Error::custom)?.serialize(writer)
    }
}

/// Refuses a kernel that tracing could not have made, or that has over 2^22 lines.
impl<'de, V: KernelValue> Deserialize<'de> for Kernel<V> {
    fn deserialize<R: Deserializer<'de>>(reader: R) -> Result<Self, R::Error> {
        let stored = StoredKernel::deserialize(reader)?;
        let (program, parameters, precision) = stored.read().map_err(de::Error::custom)?;
        let integers = Vec::from_iter(program.outputs.iter().map(|&id| program.is_integer(id)));
        if !V::suits(&integers) {
            let rule = format!("they must suit a `Kernel<{}>`", std::any::type_name::<V>());
            let count = integers.iter().filter(|&&is_integer| is_integer).count();
            let outputs = format_args!("{}, of which {count} are integers", integers.len());
            return Err(de::Error::custom(Error::invalid(
                "the stored kernel's number of outputs",
                outputs,
                rule,
            )));
        }
        Ok(Self::new((program, parameters)).with_seed(stored.seed).with_precision(precision))
    }
}
