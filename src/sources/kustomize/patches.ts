/** Which fields of a workload a kustomization's patches and replacements may write, without running kustomize. */
import type { Identity } from '../../kube/object.js';
import { asFields, asList, asString, asStrings, at, isFields, type Fields } from '../../text/value.js';
import { parseDocuments } from '../../text/yaml.js';
import type { PatchReach } from '../input.js';
import { PATCH_FIELDS, type Kustomization } from './kustomizations.js';
import { isInline } from './references.js';

const FIELDS: Readonly<Record<PatchReach, readonly string[]>> = {
  ports: ['ports', 'hostNetwork', '$patch'],
  placement: ['nodeName', 'nodeSelector', 'affinity', 'tolerations', 'replicas', 'strategy', 'updateStrategy'],
};

/** A path to something that holds the ports, so that replacing or removing it takes them along. */
const ENCLOSES_PORTS = /\/(?:spec|template|(?:initC|c)ontainers(?:\/\d+)?)$/;

/** A selector is a regular expression, and an inner kustomization may have added a prefix to the name. */
function mayName(selector: unknown, name: string): boolean {
  return typeof selector !== 'string' || /[^\w-]/.test(selector) || selector.includes(name);
}

const maySelect = (target: Fields, { kind, name }: Identity): boolean =>
  mayName(target.kind, kind) && mayName(target.name, name);

/** The field names in a value, at any depth. Those below `metadata` are the user's own, and are left out. */
function namesIn(value: unknown): string[] {
  if (!isFields(value)) return asList(value).flatMap(namesIn);
  return Object.entries(value).flatMap(([name, field]) => (name === 'metadata' ? [] : [name, ...namesIn(field)]));
}

function namesInOperation({ op, path, value }: Fields): string[] {
  const pointer = asString(path) ?? '';
  if (pointer.includes('/metadata/')) return [];
  return [...pointer.split('/'), ...namesIn(value), ...(op !== 'add' && ENCLOSES_PORTS.test(pointer) ? ['ports'] : [])];
}

/** A JSON patch is a list, and a strategic merge patch is a mapping. */
const namesInPatch = (patch: unknown): string[] =>
  Array.isArray(patch) ? patch.map(asFields).flatMap(namesInOperation) : namesIn(patch);

const valuesIn = (text: string): unknown[] => parseDocuments(text).documents.map(({ value }) => value);

/** What an entry holds, inline or in a file. Undefined if that file was not read. */
function documentsIn(entry: unknown, { documentsOf }: Kustomization): unknown[] | undefined {
  const text = asString(entry) ?? '';
  return isInline(text) ? valuesIn(text) : documentsOf(text)?.map(({ value }) => value);
}

/** For each of the entry's patches that may be meant for the object, the field names that it mentions. */
function patchesIn(entry: unknown, kustomization: Kustomization, identity: Identity): string[][] {
  const { target, path = entry, patch } = asFields(entry);
  if (isFields(target) && !maySelect(target, identity)) return [];
  const documents = typeof patch === 'string' ? valuesIn(patch) : documentsIn(path, kustomization);
  if (!documents) return [[]];
  const aims = (value: unknown): boolean =>
    at(value, ['kind']) === identity.kind && mayName(at(value, ['metadata', 'name']), identity.name);
  return documents.filter((value) => isFields(target) || aims(value)).map(namesInPatch);
}

/** kubernetes-sigs/kustomize api/types/replacement.go */
function replacedNames(kustomization: Kustomization, identity: Identity): string[][] {
  return asList(kustomization.fields.replacements)
    .flatMap((entry) => (at(entry, ['path']) === undefined ? [entry] : documentsIn(at(entry, ['path']), kustomization)))
    .flat()
    .flatMap((replacement) => asList(at(replacement, ['targets'])).map(asFields))
    .filter(({ select }) => maySelect(asFields(select), identity))
    .map(({ fieldPaths }) =>
      asStrings(fieldPaths).flatMap((path) => (/\bmetadata\./.test(path) ? [] : path.split('.'))),
    );
}

/** For each change that may be meant for the object, the field names that it mentions. */
export function changesTo(identity: Identity, kustomization: Kustomization): string[][] {
  const { fields } = kustomization;
  // A PatchTransformer has the fields of an entry of `patches`: plugin/builtin/patchtransformer/PatchTransformer.go.
  const transformers = asList(fields.transformers)
    .flatMap((entry) => documentsIn(entry, kustomization))
    .filter((config) => at(config, ['kind']) === 'PatchTransformer');
  const entries = [...PATCH_FIELDS.flatMap((field) => asList(fields[field])), ...transformers];
  return [
    ...entries.flatMap((entry) => patchesIn(entry, kustomization, identity)),
    ...replacedNames(kustomization, identity),
  ];
}

export function reachOf(changes: readonly (readonly string[])[]): PatchReach | undefined {
  const names = new Set(changes.flat());
  return (['ports', 'placement'] as const).find((reach) => FIELDS[reach].some((name) => names.has(name)));
}
