//! The arguments of something that the package asks for by name.

use std::str::FromStr;

use numpy::PyReadonlyArray1;
use pyo3::conversion::FromPyObjectOwned;
use pyo3::exceptions::PyTypeError;
use pyo3::prelude::*;

use crate::error::Failure;
use crate::{Object, Outcome};

/// They are taken in order.
pub struct Arguments<'py>(std::vec::IntoIter<Object<'py>>);

impl<'py> Arguments<'py> {
    /// The items of a tuple or a list.
    pub fn of(sequence: &Object<'py>) -> Outcome<Self> {
        Ok(Self(sequence.extract::<Vec<_>>()?.into_iter()))
    }

    pub fn object(&mut self) -> Outcome<Object<'py>> {
        Ok(self.0.next().ok_or_else(|| PyTypeError::new_err("an argument is missing"))?)
    }

    pub fn get<T: FromPyObjectOwned<'py>>(&mut self) -> Outcome<T> {
        self.object()?.extract().map_err(|error: T::Error| Failure::Python(error.into()))
    }

    /// What some text names.
    pub fn parse<T: FromStr<Err: Into<Failure>>>(&mut self) -> Outcome<T> {
        self.get::<String>()?.parse().map_err(Into::into)
    }

    /// An array of one axis.
    pub fn floats(&mut self) -> Outcome<Vec<f64>> {
        Ok(self.get::<PyReadonlyArray1<'py, f64>>()?.as_array().to_vec())
    }

    /// What `read` makes of the next one's items, unless it is `None`.
    pub fn optional<T>(
        &mut self,
        read: impl FnOnce(&mut Self) -> Outcome<T>,
    ) -> Outcome<Option<T>> {
        self.get::<Option<Object<'py>>>()?.map(|given| read(&mut Self::of(&given)?)).transpose()
    }

    /// What `read` makes of each of the next one's items.
    pub fn list<T>(&mut self, mut read: impl FnMut(&mut Self) -> Outcome<T>) -> Outcome<Vec<T>> {
        let mut items = Self::of(&self.object()?)?;
        (0..items.0.len()).map(|_| read(&mut items)).collect()
    }
}

/// The failure for a name that the package should never have asked for.
pub fn unknown(name: &str) -> Failure {
    Failure::Panic(format!("there is no {name:?}"))
}
