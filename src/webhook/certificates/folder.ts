/** Certificates in a folder: someone else's, which are only read, or our own, which are made and renewed. */
import { existsSync } from 'node:fs';
import { mkdir, readFile, rename, rm, writeFile } from 'node:fs/promises';
import path from 'node:path';
import { certificatesIn } from './pem.js';
import { FILES, renew, type CertificateFiles, type CertificateSpec } from './renewal.js';

async function read(folder: string): Promise<CertificateFiles> {
  const present = FILES.filter((name) => existsSync(path.join(folder, name)));
  return Object.fromEntries(
    await Promise.all(present.map(async (name) => [name, await readFile(path.join(folder, name), 'utf8')] as const)),
  );
}

async function write(folder: string, files: CertificateFiles): Promise<void> {
  await mkdir(folder, { recursive: true, mode: 0o700 });
  for (const name of FILES.toReversed()) {
    const [file, text] = [path.join(folder, name), files[name]];
    if (text === undefined) await rm(file, { force: true });
    else {
      await writeFile(`${file}.new`, text, { mode: name.endsWith('.key') ? 0o600 : 0o644 });
      await rename(`${file}.new`, file);
    }
  }
}

/** We never write over a file that we did not make. */
function isOurs(files: CertificateFiles): boolean {
  const [leaf] = certificatesIn(files['tls.crt']);
  return (
    Object.keys(files).length === 0 ||
    (files['ca.key'] !== undefined && leaf?.issuer.startsWith('CN=landfall-ca-') === true)
  );
}

export async function syncFolder(folder: string, spec: CertificateSpec): Promise<CertificateFiles> {
  const files = await read(folder);
  // Callers may never learn of a new CA in a folder, so it takes over only when the old one has expired.
  const renewed = isOurs(files) ? await renew(files, spec, Date.now(), false) : undefined;
  if (renewed) await write(folder, renewed);
  return renewed ?? files;
}
