/** Makes and renews self-managed certificates, one step at a time. The same files go in a folder or in a Secret. */
import type { X509Certificate } from 'node:crypto';
import { isIP } from 'node:net';
import { BACKDATE_MS, issueCa, issueLeaf, type Pair } from './issue.js';
import { certificatesIn, expiryOf, isKeyOf } from './pem.js';

/** `ca.crt` is every CA that is trusted. `next-ca.key` is there from the start of a rotation until its end. */
export const FILES = ['tls.crt', 'tls.key', 'ca.crt', 'ca.key', 'next-ca.key'] as const;
export type CertificateFiles = { readonly [File in (typeof FILES)[number]]?: string | undefined };

/** What the certificates should be. The lifetimes are in milliseconds. */
export interface CertificateSpec {
  /** The DNS names and IP addresses of the serving certificate. */
  readonly names: readonly string[];
  readonly certLifetime: number;
  readonly caLifetime: number;
}

interface Ca extends Pair {
  readonly certificate: X509Certificate;
}

/** A certificate is due for renewal when less than a third of its life is left. */
function isDue(certificate: X509Certificate, now: number): boolean {
  const end = expiryOf(certificate).getTime();
  return end - now < (end - Date.parse(certificate.validFrom) - BACKDATE_MS) / 3;
}

function caWith(key: string | undefined, trusted: readonly X509Certificate[]): Ca | undefined {
  const certificate = trusted.find((each) => isKeyOf(each, key));
  return certificate && key ? { certificate, cert: certificate.toString(), key } : undefined;
}

function isGoodLeaf(
  files: CertificateFiles,
  { certificate: ca }: Ca,
  { names }: CertificateSpec,
  now: number,
): boolean {
  const [leaf] = certificatesIn(files['tls.crt']);
  if (!leaf || !isKeyOf(leaf, files['tls.key']) || !leaf.verify(ca.publicKey) || isDue(leaf, now)) return false;
  return names.every((name) => (isIP(name) ? leaf.checkIP(name) : leaf.checkHost(name)));
}

/**
 * The files after one step, or undefined when nothing is due. A new CA first joins the bundle, and signs a leaf
 * only once `isPublished` says that callers have had time to trust it. The old CA stays until it expires, for
 * replicas that still serve the old leaf.
 */
export async function renew(
  files: CertificateFiles,
  spec: CertificateSpec,
  now: number,
  isPublished: boolean,
): Promise<CertificateFiles | undefined> {
  const all = certificatesIn(files['ca.crt']);
  const trusted = all.filter((each) => expiryOf(each).getTime() > now);
  const bundle = trusted.join('');
  const ca = caWith(files['ca.key'], trusted);
  const next = caWith(files['next-ca.key'], trusted);

  const signedBy = async (signer: Pair, caBundle: string, nextKey?: string): Promise<CertificateFiles> => {
    const leaf = await issueLeaf(signer, spec.names, now, spec.certLifetime);
    return {
      'tls.crt': leaf.cert,
      'tls.key': leaf.key,
      'ca.crt': caBundle,
      'ca.key': signer.key,
      'next-ca.key': nextKey,
    };
  };

  if (next && (isPublished || !ca)) return signedBy(next, bundle);
  if (!ca) {
    const first = await issueCa(now, spec.caLifetime);
    return signedBy(first, bundle + first.cert);
  }
  if (!next && isDue(ca.certificate, now)) {
    const successor = await issueCa(now, spec.caLifetime);
    return { ...files, 'ca.crt': bundle + successor.cert, 'next-ca.key': successor.key };
  }
  if (!isGoodLeaf(files, ca, spec, now)) return signedBy(ca, bundle, next?.key);
  return trusted.length < all.length ? { ...files, 'ca.crt': bundle } : undefined;
}
