/** How to tell that a pod template has changed, when only hashes of the old one are kept. */
import { createHash } from 'node:crypto';
import { asFields, asString, asStringMap, at, withValue, type Fields } from '../../text/value.js';
import { withoutDefaults } from './template-defaults.js';

const FINGERPRINT = 'landfall.dev/template-fingerprint';

/** Controllers add these labels to the ReplicaSets that they make, and name each ReplicaSet after the value. */
export const HASH_LABELS: ReadonlyMap<string, string> = new Map([
  ['pod-template-hash', 'Deployment.apps'],
  ['rollouts-pod-template-hash', 'Rollout.argoproj.io'],
]);

const annotationsOf = (template: unknown): Fields => asFields(at(template, ['metadata', 'annotations']));

const hash = (value: unknown): string => createHash('sha256').update(JSON.stringify(value)).digest('hex').slice(0, 16);

/**
 * Equal for templates that the API server would store alike. It stands in for the fields that trimming drops: one
 * hash for each annotation, after one for all the rest.
 */
export function fingerprintOf(template: Fields): string {
  let fingerprint = fingerprints.get(template);
  if (fingerprint === undefined) fingerprints.set(template, (fingerprint = takeFingerprint(template)));
  return fingerprint;
}

/** All the copies of a pod set share one template. */
const fingerprints = new WeakMap<Fields, string>();

function takeFingerprint(template: Fields): string {
  const kept = asString(annotationsOf(template)[FINGERPRINT]);
  if (kept !== undefined) return kept;
  const rest = hash(
    withoutDefaults(withValue(template, ['metadata', 'annotations'], undefined), [...HASH_LABELS.keys()]),
  );
  // Salted with the rest, so that a short value cannot be guessed by itself.
  return [rest, ...Array.from(asStringMap(annotationsOf(template)), (entry) => hash([rest, entry])).sort()].join(' ');
}

/** The metadata with which a trimmed template can still be compared with a later version. */
export function fingerprintMetadata(template: Fields): Fields {
  return { annotations: { [FINGERPRINT]: fingerprintOf(template) } };
}

/**
 * `kubectl rollout restart` and reloaders change a template by annotating it. A manifest that lacks their annotations
 * is no change, since apply leaves them alone.
 */
export function templateChanged(before: Fields, after: Fields): boolean {
  if (before === after) return false;
  const known = new Set(fingerprintOf(before).split(' '));
  return fingerprintOf(after)
    .split(' ')
    .some((part) => !known.has(part));
}
