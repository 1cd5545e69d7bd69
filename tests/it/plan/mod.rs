mod fingerprint;
mod selection;
