/** The `caBundle` of our registration. Helm owns the registration; we only ever update that field. */
import type { V1ValidatingWebhookConfiguration } from '@kubernetes/client-node';
import type { ApiClient } from '../../live/client.js';
import { certificatesIn, expiryOf } from './pem.js';

export interface Published {
  /** What API servers trust now. */
  readonly bundle: string;
  /**
   * Sets every entry's bundle, and says whether it had to. It fails if the registration has changed since it was
   * read, so a replica that read it earlier cannot undo another's update.
   */
  publish(bundle: string): Promise<boolean>;
}

export async function readPublished(client: ApiClient, name: string): Promise<Published> {
  const path = `/apis/admissionregistration.k8s.io/v1/validatingwebhookconfigurations/${encodeURIComponent(name)}`;
  const registration = (await client.json(path)) as V1ValidatingWebhookConfiguration;
  const configs = (registration.webhooks ?? []).map(({ clientConfig }) => clientConfig);
  return {
    bundle: Buffer.from(configs[0]?.caBundle ?? '', 'base64').toString(),
    async publish(bundle) {
      const caBundle = Buffer.from(bundle).toString('base64');
      if (configs.every((config) => config.caBundle === caBundle)) return false;
      for (const config of configs) config.caBundle = caBundle;
      await client.json(`${path}?fieldManager=landfall`, { method: 'PUT', body: registration });
      return true;
    },
  };
}

/** Replicas see a mounted Secret change at different times, so the CA before this one stays trusted until it expires. */
export function withEarlierCas(own: string, published: string): string {
  const ours = certificatesIn(own).map(String);
  const earlier = certificatesIn(published)
    .filter((each) => expiryOf(each).getTime() > Date.now())
    .map(String);
  return (
    ours.every((each) => earlier.includes(each)) ? earlier : [...new Set([...ours, ...earlier.slice(0, ours.length)])]
  ).join('');
}
