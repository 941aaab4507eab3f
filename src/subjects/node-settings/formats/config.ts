/** The fields of a KubeletConfiguration, whole or as a patch. */
import { asString, at, isFields } from '../../../text/value.js';
import { COLLECTIONS, HIDDEN, isCollection, put, SCALARS, scalarText, written } from '../layer.js';
import type { Change, CollectionName, Layer, Scalar } from '../layer.js';
import type { Cursor } from '../origin.js';

const FIELDS = [...SCALARS, ...COLLECTIONS];
type Field = (typeof FIELDS)[number];

export function isKubeletConfiguration(value: unknown): boolean {
  const apiVersion = asString(at(value, ['apiVersion']));
  return at(value, ['kind']) === 'KubeletConfiguration' && (apiVersion?.startsWith('kubelet.config.k8s.io/') ?? true);
}

/** Maps merge, lists replace and null deletes, in drop-ins and merge patches alike. */
export function configLayer(config: Cursor, except?: Field): Layer {
  return FIELDS.flatMap((field) => (field === except ? [] : fieldLayer(field, config.at(field))));
}

export function fieldLayer(field: Field | Scalar, cursor: Cursor): Layer {
  const { value } = cursor;
  if (value === undefined) return [];
  const { origin } = cursor;
  if (!isCollection(field)) {
    if (value === null) return [{ set: field }];
    return [{ set: field, setting: written(scalarText(value) ?? HIDDEN, origin) }];
  }
  if (field !== 'enforceNodeAllocatable' && isFields(value)) {
    return cursor.entries().map(([key, amount]) => amountChange(field, key, amount));
  }
  const empty = { empty: field, origin };
  if (field === 'enforceNodeAllocatable') {
    if (value === null) return [empty, put(field, 'pods', { text: 'pods', origin, suppliedBy: 'the kubelet' })];
    if (Array.isArray(value)) return [empty, ...cursor.items().flatMap(entryLayer)];
  }
  return value === null ? [empty] : [empty, put(field, HIDDEN, { text: undefined, origin })];
}

function entryLayer({ value, origin }: Cursor): Layer {
  if (value == null) return [];
  const entry = scalarText(value) ?? HIDDEN;
  return [put('enforceNodeAllocatable', entry, written(entry, origin))];
}

function amountChange(field: CollectionName, key: string, { value, origin }: Cursor): Change {
  if (value == null) return { put: field, key };
  return put(field, key, { ...written(scalarText(value) ?? HIDDEN, origin), unquoted: typeof value !== 'string' });
}

function targetOf(operation: unknown): { field?: Field; key?: string } {
  const [, name, key] = (asString(at(operation, ['path'])) ?? '').split('/', 3);
  return { field: FIELDS.find((field) => field === name), key };
}

/** An RFC 6902 patch. */
export function jsonPatchLayer(patch: Cursor): Layer {
  return patch.items().flatMap((operation): Layer => {
    const { field, key } = targetOf(operation.value);
    const op = operation.at('op').string;
    if (field === undefined || op === 'test') return [];
    const value = operation.at('value');
    const { origin } = operation;
    if (!isCollection(field)) return op === 'remove' ? [{ set: field }] : fieldLayer(field, value);
    const empty = { empty: field, origin };
    if (field !== 'enforceNodeAllocatable') {
      return key === undefined ? [empty, ...fieldLayer(field, value)] : [amountChange(field, key, value)];
    }
    if (key === undefined && op !== 'remove') return fieldLayer(field, value);
    if (op === 'add') return entryLayer(value);
    // Entries are not tracked by position, so which of them remain is not known.
    return [empty, put(field, HIDDEN, { text: undefined, origin }), ...entryLayer(value)];
  });
}
