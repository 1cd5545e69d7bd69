//! Gives the Sigstore crates their cryptography from ring, which TLS brings already.

use ring::digest::{Context, SHA256, SHA384, SHA512};
use ring::signature::{self, UnparsedPublicKey, VerificationAlgorithm};
use sigstore_verify::crypto::{
    CryptoProvider, Error, HashContext, Result, SigningScheme, install_default_provider,
};
use sigstore_verify::types::HashAlgorithm;

const SCHEMES: [(SigningScheme, &dyn VerificationAlgorithm); 8] = [
    (
        SigningScheme::EcdsaP256Sha256,
        &signature::ECDSA_P256_SHA256_ASN1,
    ),
    (
        SigningScheme::EcdsaP256Sha384,
        &signature::ECDSA_P256_SHA384_ASN1,
    ),
    (
        SigningScheme::EcdsaP384Sha256,
        &signature::ECDSA_P384_SHA256_ASN1,
    ),
    (
        SigningScheme::EcdsaP384Sha384,
        &signature::ECDSA_P384_SHA384_ASN1,
    ),
    (SigningScheme::Ed25519, &signature::ED25519),
    (
        SigningScheme::RsaPkcs1Sha256,
        &signature::RSA_PKCS1_2048_8192_SHA256,
    ),
    (
        SigningScheme::RsaPkcs1Sha384,
        &signature::RSA_PKCS1_2048_8192_SHA384,
    ),
    (
        SigningScheme::RsaPkcs1Sha512,
        &signature::RSA_PKCS1_2048_8192_SHA512,
    ),
];

pub fn install() {
    // It fails only when it is installed already.
    install_default_provider(&OnRing).ok();
}

#[derive(Debug)]
struct OnRing;

struct Hashing(Context);

impl HashContext for Hashing {
    fn update(&mut self, data: &[u8]) {
        self.0.update(data);
    }

    fn finalize(self: Box<Self>) -> Vec<u8> {
        self.0.finish().as_ref().into()
    }
}

impl CryptoProvider for OnRing {
    fn hash(&self, algorithm: HashAlgorithm) -> Result<Box<dyn HashContext>> {
        let known = [
            (HashAlgorithm::Sha2256, &SHA256),
            (HashAlgorithm::Sha2384, &SHA384),
            (HashAlgorithm::Sha2512, &SHA512),
        ];
        let found = known.into_iter().find(|(name, _)| *name == algorithm);
        let (_, hash) = found.ok_or_else(|| unsupported(algorithm))?;
        Ok(Box::new(Hashing(Context::new(hash))))
    }

    fn verify_raw(
        &self,
        scheme: SigningScheme,
        key: &[u8],
        data: &[u8],
        signature: &[u8],
    ) -> Result<()> {
        let found = SCHEMES.into_iter().find(|(name, _)| *name == scheme);
        let (_, algorithm) = found.ok_or_else(|| unsupported(scheme))?;
        let verified = UnparsedPublicKey::new(algorithm, key).verify(data, signature);
        verified.map_err(|_| Error::SignatureInvalid { scheme })
    }

    /// An attestation's signature is over its envelope, never over a digest.
    fn verify_prehashed(&self, scheme: SigningScheme, _: &[u8], _: &[u8], _: &[u8]) -> Result<()> {
        Err(unsupported(scheme))
    }
}

fn unsupported(what: impl std::fmt::Debug) -> Error {
    Error::UnsupportedAlgorithm(format!("{what:?}"))
}
