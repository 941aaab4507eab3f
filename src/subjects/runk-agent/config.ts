/** Kuscia's config file. It also holds a private key and a token, so only the few runk fields leave this module. */
import { maskPlaceholders, UNKNOWN } from '../../text/unknown.js';
import type { Path } from '../../text/source.js';
import { asFields, asList, asString, type Fields } from '../../text/value.js';
import { EMBEDDED_LIMITS, normalizeText, parseDocuments } from '../../text/yaml.js';
import { identityOf, type Identity, type KubeObject } from '../../kube/object.js';
import { saving, type Resource } from '../../state/resource.js';

export interface RunkConfig {
  /** The ConfigMap or Secret. */
  readonly holder: Identity;
  readonly dataKey: string;
  readonly path: Path;
  /** Where task pods start. Empty when it is not set, and undefined when it is a placeholder. */
  readonly taskNamespace: string | undefined;
  readonly hasKubeconfig: boolean;
  readonly logging: boolean;
  /** The line within the value on which `runk.namespace` is written. */
  readonly line?: number | undefined;
}

/** Values read from one object. A real ConfigMap has one. */
const MAX_VALUES = 32;

function readNamespace(value: unknown): string | undefined {
  if (value == null) return '';
  if (typeof value === 'number') return String(value);
  // Anything but a namespace name is a placeholder of some kind. It is never quoted, since it may have swallowed other lines.
  if (typeof value !== 'string' || !/^[a-z0-9-]{0,63}$/.test(value)) return undefined;
  // The parser's strings are slices that keep the whole file, secrets and all, in memory. So copy.
  return Buffer.from(value).toString();
}

function valuesOf(object: KubeObject): { field: string; dataKey: string; text: string; encoded: boolean }[] {
  const isSecret = object.kind === 'Secret';
  // The API server writes `stringData` over `data`.
  const byKey = new Map<string, { field: string; dataKey: string; text: string; encoded: boolean }>();
  for (const field of isSecret ? ['data', 'stringData'] : ['data']) {
    const encoded = isSecret && field === 'data';
    for (const [dataKey, value] of Object.entries(asFields(object[field]))) {
      if (typeof value !== 'string') continue;
      byKey.set(dataKey, { field, dataKey, text: encoded ? Buffer.from(value, 'base64').toString() : value, encoded });
    }
  }
  return [...byKey.values()];
}

/** A value that does not mention runk is not parsed. */
function readRunkConfigs(object: KubeObject): RunkConfig[] {
  const values = valuesOf(object).filter(({ text }) => text.includes('runtime') && /\brunk\b/.test(text));
  return values.slice(0, MAX_VALUES).flatMap(({ field, dataKey, text, encoded }) => {
    const [document] = parseDocuments(maskPlaceholders(normalizeText(text)), EMBEDDED_LIMITS).documents;
    const { runtime, mode, runk } = asFields(document?.value);
    if (!document || runtime !== 'runk' || asString(mode)?.toLowerCase() === 'master') return [];
    const { namespace, kubeconfigFile, enableLogging } = asFields(runk);
    return {
      holder: identityOf(object),
      dataKey,
      path: [field, dataKey],
      taskNamespace: readNamespace(namespace),
      hasKubeconfig: asString(kubeconfigFile) !== undefined,
      logging: enableLogging === true,
      line: encoded ? undefined : document.locate(runk === undefined ? ['runtime'] : ['runk', 'namespace']).line,
    };
  });
}

const SAVED = 'runkConfigs';

/** The facts that policies need, for the state and for snapshots. */
export function saveRunkConfigs(configs: readonly RunkConfig[]): Fields {
  return saving(
    SAVED,
    configs.map(({ dataKey, taskNamespace, hasKubeconfig, logging }) => ({
      dataKey,
      taskNamespace: taskNamespace ?? UNKNOWN,
      hasKubeconfig,
      logging,
    })),
  );
}

function restoreRunkConfig(holder: Identity, saved: Fields): RunkConfig {
  const dataKey = asString(saved.dataKey) ?? '';
  return {
    holder,
    dataKey,
    path: ['data', dataKey],
    taskNamespace: readNamespace(saved.taskNamespace),
    hasKubeconfig: saved.hasKubeconfig === true,
    logging: saved.logging === true,
  };
}

/** The runk configs in a ConfigMap or Secret. */
export function runkConfigsIn(resource: Resource): readonly RunkConfig[] {
  const { identity, object } = resource;
  if (identity.kindId !== 'ConfigMap' && identity.kindId !== 'Secret') return [];
  const saved = resource.saved(SAVED);
  return saved === undefined
    ? readRunkConfigs(object)
    : asList(saved).map((each) => restoreRunkConfig(identity, asFields(each)));
}
