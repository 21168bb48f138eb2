//! A client for a bucket, with the settings that its cloud's own tools would use.
//!
//! `object_store` reads the environment, and asks the machine's role. What is here is the rest.

use std::collections::HashMap;
use std::env;
use std::io;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use configparser::ini::Ini;
use mithra_core::plumbing::without_secrets;
use object_store::ObjectStore;
use object_store::aws::{AmazonS3Builder, AmazonS3ConfigKey as Amazon};
use object_store::azure::{AzureConfigKey as Azure, MicrosoftAzureBuilder};
use object_store::gcp::GoogleCloudStorageBuilder;

use super::object::explain;

#[derive(Clone)]
pub struct Client {
    pub store: Arc<dyn ObjectStore>,
    /// What ends the message of a request that fails.
    pub advice: &'static str,
    /// Any that the user has set, as a message may show it.
    pub endpoint: Option<String>,
}

fn client(
    built: object_store::Result<impl ObjectStore>,
    advice: &'static str,
    endpoint: Option<String>,
) -> io::Result<Client> {
    let store = Arc::new(built.map_err(|error| explain(&error, advice, None))?);
    let endpoint = endpoint.map(|url| without_secrets(Path::new(&url)).display().to_string());
    Ok(Client { store, advice, endpoint })
}

/// An endpoint that is written with `http://` is meant to be used so.
fn is_plain(endpoint: Option<&str>) -> io::Result<bool> {
    match endpoint
        .map(|url| url.split_once("://").unwrap_or_default().0.to_ascii_lowercase())
        .as_deref()
    {
        None | Some("https") => Ok(false),
        Some("http") => Ok(true),
        _ => Err(io::Error::other("the store's endpoint must start with https:// or http://")),
    }
}

pub fn amazon(bucket: &str) -> io::Result<Client> {
    let (mut builder, profile) = (AmazonS3Builder::from_env().with_url(bucket), profile()?);
    let is_set = |builder: &AmazonS3Builder, key| builder.get_config_value(&key).is_some();
    let mut settings = vec![(Amazon::Region, "region"), (Amazon::Endpoint, "endpoint_url")];
    let sources = [Amazon::AccessKeyId, Amazon::WebIdentityTokenFile];
    if !sources.into_iter().any(|key| is_set(&builder, key)) {
        let others =
            ["role_arn", "sso_session", "sso_start_url", "credential_process", "login_session"];
        // Going on would act under another identity, such as the machine's.
        if let Some(setting) = others.into_iter().find(|&name| profile.contains_key(name)) {
            return Err(io::Error::other(format!(
                "the AWS profile has {setting}, and only profiles with keys are read; run \
                 `eval \"$(aws configure export-credentials --format env)\"` first"
            )));
        }
        settings.push((Amazon::AccessKeyId, "aws_access_key_id"));
        settings.push((Amazon::SecretAccessKey, "aws_secret_access_key"));
        settings.push((Amazon::Token, "aws_session_token"));
    }
    for (key, name) in settings {
        if let Some(value) = profile.get(name).filter(|_| !is_set(&builder, key)) {
            builder = builder.with_config(key, value);
        }
    }
    let endpoint = [Amazon::S3Endpoint, Amazon::Endpoint];
    let endpoint = endpoint.iter().find_map(|key| builder.get_config_value(key));
    if is_plain(endpoint.as_deref())? {
        builder = builder.with_allow_http(true);
    }
    let advice = match is_set(&builder, Amazon::AccessKeyId) {
        true => "",
        false => {
            "; no key was found in AWS_ACCESS_KEY_ID or ~/.aws, and a public bucket needs AWS_SKIP_SIGNATURE=true"
        }
    };
    client(builder.build(), advice, endpoint)
}

/// The settings of the AWS profile that is in use.
fn profile() -> io::Result<HashMap<String, String>> {
    let named = env::var("AWS_PROFILE").ok();
    let (name, mut settings) = (named.as_deref().unwrap_or("default"), None::<HashMap<_, _>>);
    for (variable, file) in
        [("AWS_CONFIG_FILE", "config"), ("AWS_SHARED_CREDENTIALS_FILE", "credentials")]
    {
        let usual = || Some(env::home_dir()?.join(".aws").join(file));
        let path = env::var_os(variable).map(PathBuf::from).or_else(usual);
        let Some(path) = path.filter(|path| path.exists()) else { continue };
        let unread = |_| io::Error::other(format!("{} is not a file of profiles", path.display()));
        let mut sections = Ini::new_cs().load(&path).map_err(unread)?;
        if let Some(own) = sections.remove(&format!("profile {name}")).or(sections.remove(name)) {
            let own = own.into_iter().filter_map(|(key, value)| Some((key.to_lowercase(), value?)));
            settings.get_or_insert_default().extend(own);
        }
    }
    match (settings, &named) {
        (None, Some(name)) => Err(io::Error::other(format!("there is no AWS profile {name:?}"))),
        (settings, _) => Ok(settings.unwrap_or_default()),
    }
}

pub fn azure(container: &str) -> io::Result<Client> {
    let mut builder = MicrosoftAzureBuilder::from_env().with_url(container);
    let connection = env::var("AZURE_STORAGE_CONNECTION_STRING").unwrap_or_default();
    let parts = connection.split(';').filter_map(|part| part.trim().split_once('='));
    let parts: HashMap<_, _> = parts.map(|(name, value)| (name, value.to_owned())).collect();
    let part = |name| parts.get(name).cloned();
    let endpoint = part("AccountName").zip(part("EndpointSuffix"));
    let endpoint = endpoint.map(|(account, suffix)| format!("https://{account}.blob.{suffix}"));
    for (key, value) in [
        (Azure::AccountName, part("AccountName").or(env::var("AZURE_STORAGE_ACCOUNT").ok())),
        (Azure::AccessKey, part("AccountKey").or(env::var("AZURE_STORAGE_KEY").ok())),
        (Azure::SasKey, part("SharedAccessSignature")),
        (Azure::Endpoint, part("BlobEndpoint").or(endpoint)),
        (Azure::UseEmulator, part("UseDevelopmentStorage")),
    ] {
        if let Some(value) = value {
            builder = builder.with_config(key, value);
        }
    }
    let endpoint = builder.get_config_value(&Azure::Endpoint);
    if is_plain(endpoint.as_deref())? {
        builder = builder.with_allow_http(true);
    }
    let secrets = [Azure::AccessKey, Azure::SasKey, Azure::Token, Azure::ClientId];
    let advice = match secrets.iter().any(|key| builder.get_config_value(key).is_some()) {
        true => "",
        false => {
            "; set AZURE_STORAGE_CONNECTION_STRING, or AZURE_STORAGE_ACCOUNT with AZURE_STORAGE_KEY or AZURE_USE_AZURE_CLI=true"
        }
    };
    client(builder.build(), advice, endpoint)
}

pub fn google(bucket: &str) -> io::Result<Client> {
    client(GoogleCloudStorageBuilder::from_env().with_url(bucket).build(), "", None)
}
