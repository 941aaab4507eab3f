/** What every carrier is read into: layers of changes to the kubelet's settings, and their one merge. */
import { hasPlaceholder } from '../../text/unknown.js';
import type { Origin } from './origin.js';

export const SCALARS = [
  'systemReservedCgroup',
  'kubeReservedCgroup',
  'reservedSystemCPUs',
  'cgroupsPerQOS',
  'cgroupDriver',
  'containerRuntimeEndpoint',
] as const;
export const COLLECTIONS = ['enforceNodeAllocatable', 'systemReserved', 'kubeReserved'] as const;

/** `containerRuntime` was only ever a flag. */
export type Scalar = (typeof SCALARS)[number] | 'containerRuntime';
export type CollectionName = (typeof COLLECTIONS)[number];

export interface Setting {
  /** Undefined when there is a value but it is not known: a placeholder, or what a platform works out on the node. */
  readonly text: string | undefined;
  readonly origin: Origin;
  /** The platform whose default this is. Nobody wrote it, so `origin` is only the carrier. */
  readonly suppliedBy?: string;
  /** Written as a number or boolean where the kubelet wants a string. */
  readonly unquoted?: boolean;
}

export type Change =
  /** Without a setting, the field is deleted. */
  | { readonly set: Scalar; readonly setting?: Setting }
  | { readonly empty: CollectionName; readonly origin: Origin }
  /** A list's entries are their own keys. Without a setting, the key is deleted. */
  | { readonly put: CollectionName; readonly key: string; readonly setting?: Setting };

export type Layer = readonly Change[];

/** The key under which a collection holds entries that a placeholder hides. */
export const HIDDEN = '${}';

export interface Collection {
  readonly entries: Map<string, Setting>;
  /** Where it was last replaced as a whole. If it was, no unseen file that applies earlier can have added to it. */
  readonly replacedAt?: Origin;
}

export type Effective = Partial<Record<Scalar, Setting>> & Record<CollectionName, Collection>;

export function isCollection(field: string): field is CollectionName {
  return (COLLECTIONS as readonly string[]).includes(field);
}

/** Besides templates, `$VAR` and `$(command)` are filled in by something else first. No real value holds a `$`. */
export function isUnknown(text: string): boolean {
  return text.includes('$') || hasPlaceholder(text);
}

/** A string, number or boolean as text. */
export function scalarText(value: unknown): string | undefined {
  return typeof value === 'string' || typeof value === 'number' || typeof value === 'boolean'
    ? String(value)
    : undefined;
}

export function written(text: string, origin: Origin): Setting {
  return { text: isUnknown(text) ? undefined : text, origin };
}

export function put(field: CollectionName, key: string, setting: Setting): Change {
  if (!isUnknown(key)) return { put: field, key, setting };
  return { put: field, key: HIDDEN, setting: { text: undefined, origin: setting.origin } };
}

/** Later layers win. */
export function merge(layers: readonly Layer[]): Effective {
  const effective: Effective = {
    enforceNodeAllocatable: { entries: new Map() },
    systemReserved: { entries: new Map() },
    kubeReserved: { entries: new Map() },
  };
  for (const change of layers.flat()) {
    if ('set' in change) effective[change.set] = change.setting;
    else if ('empty' in change) effective[change.empty] = { entries: new Map(), replacedAt: change.origin };
    else if (change.setting) effective[change.put].entries.set(change.key, change.setting);
    else effective[change.put].entries.delete(change.key);
  }
  return effective;
}

/** A platform's defaults, keyed by `field` or `field.key`. An undefined value is supplied, but not known here. */
export type Defaults = Partial<Record<Scalar | `${CollectionName}.${string}`, string | undefined>>;

export function defaultsLayer(suppliedBy: string, origin: Origin, defaults: Defaults): Layer {
  return Object.entries(defaults).map(([name, text]) => {
    const [field = '', key = ''] = name.split('.');
    const setting = { text, origin, suppliedBy };
    return isCollection(field) ? put(field, key, setting) : { set: field as Scalar, setting };
  });
}
