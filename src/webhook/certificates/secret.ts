/** Certificates that replicas share through one Secret. */
import type { V1Secret } from '@kubernetes/client-node';
import type { ApiClient } from '../../live/client.js';
import { FILES, renew, type CertificateFiles, type CertificateSpec } from './renewal.js';

export interface SecretContext {
  /** What this replica serves, with which it restores a Secret that was emptied. */
  readonly serving: CertificateFiles | undefined;
  /** The registration's bundle. A new CA is added to it, since running replicas may still use the CAs in it. */
  readonly published: string;
  /** Whether callers have had time to trust this bundle. */
  readonly isTrusted: (bundle: string | undefined) => boolean;
}

const hasStatus = (error: unknown, status: number): boolean => (error as { status?: unknown }).status === status;

export const isConflict = (error: unknown): boolean => hasStatus(error, 409);

/** Writes with the `resourceVersion` that it read. The replica that loses gets a conflict, and adopts the winner's. */
export async function syncSecret(
  client: ApiClient,
  name: string,
  spec: CertificateSpec,
  context: SecretContext,
): Promise<CertificateFiles> {
  const collection = `/api/v1/namespaces/${encodeURIComponent(client.namespace)}/secrets`;
  const path = `${collection}/${encodeURIComponent(name)}`;
  const secret = (await client.json(path).catch((error: unknown) => {
    if (!hasStatus(error, 404)) throw error;
  })) as Pick<V1Secret, 'metadata' | 'data'> | undefined;
  const data = new Map(Object.entries(secret?.data ?? {}));

  const stored: CertificateFiles = Object.fromEntries(
    FILES.map((file) => [file, Buffer.from(data.get(file) ?? '', 'base64').toString() || undefined]),
  );
  const base = stored['ca.key'] ? stored : (context.serving ?? { 'ca.crt': context.published });
  const files = (await renew(base, spec, Date.now(), context.isTrusted(base['ca.crt']))) ?? base;
  if (files === stored) return files;

  for (const file of FILES) {
    const text = files[file];
    if (text === undefined) data.delete(file);
    else data.set(file, Buffer.from(text).toString('base64'));
  }
  const body = { apiVersion: 'v1', kind: 'Secret', metadata: { name }, ...secret, data: Object.fromEntries(data) };
  await client.json(`${secret ? path : collection}?fieldManager=landfall`, { method: secret ? 'PUT' : 'POST', body });
  return files;
}
