/** The workload side of a Kuscia agent: what it mounts and whom it runs as. */
import { overlay, project, type Shape } from '../../text/shape.js';
import type { Path } from '../../text/source.js';
import { asBoolean, asFields, asList, asString, asStrings, type Fields } from '../../text/value.js';
import { keyOf, type Identity } from '../../kube/object.js';
import type { Account } from '../../kube/rbac/objects.js';
import type { PodSet } from '../../kube/workloads/pod-set.js';

export interface Agent {
  readonly workload: Identity;
  readonly specPath: Path;
  readonly account: Account;
  /** The pod's own word on its token. Undefined leaves it to the ServiceAccount. */
  readonly mountsToken: boolean | undefined;
  readonly mounts: readonly Mount[];
}

interface Mount {
  /** Of the ConfigMap or Secret. */
  readonly key: string;
  /** The data keys that reach the container. Undefined for all of them. */
  readonly only: readonly string[] | undefined;
}

const TOKEN_PATH = /^(?:\/var)?\/run\/secrets\/kubernetes\.io\/serviceaccount(?:\/token)?\/?$/;
const STARTS_KUSCIA =
  /(?:^|[\s/;&"'])kuscia\s+(?:start|lite|autonomy|master|-)|\bbin\/kuscia(?![\w./-])|(?:start|run)[_-]kuscia/i;

const containersOf = (spec: Fields): Fields[] =>
  [...asList(spec.containers), ...asList(spec.initContainers)].map(asFields);

/** A job that merely copies `kuscia.yaml` is no agent, so an argument counts only where it starts Kuscia. */
function namesKuscia({ image, command, args }: Fields): boolean {
  if (/kuscia/i.test(asString(image) ?? '')) return true;
  if (command === undefined && args === undefined) return false;
  const words = [...asStrings(command), ...asStrings(args)];
  return /^\S*kuscia/i.test(words[0]?.replace(/^-.*/s, '') ?? '') || STARTS_KUSCIA.test(words.join(' '));
}

export function runsKuscia(spec: Fields): boolean {
  return containersOf(spec).some(namesKuscia);
}

function mountsOf(volume: Fields, subPath: string | undefined, namespace: string): Mount[] {
  const sources = [volume, ...asList(asFields(volume.projected).sources).map(asFields)];
  return sources.flatMap((source) => {
    const files = asFields(source.configMap ?? source.secret);
    const name = asString(files.name) ?? asString(files.secretName);
    if (name === undefined) return [];
    const items = asList(files.items).map(asFields);
    const mounted = items.filter(({ path }) => !subPath || `${asString(path) ?? ''}/`.startsWith(`${subPath}/`));
    const only = items.length > 0 ? asStrings(mounted.map(({ key }) => key)) : subPath ? [subPath] : undefined;
    return [{ key: keyOf(source.configMap ? 'ConfigMap' : 'Secret', namespace, name), only }];
  });
}

export function readAgent(workload: Identity, { spec, specPath }: PodSet): Agent {
  const namespace = workload.namespace ?? 'default';
  const volumes = new Map(asList(spec.volumes).map((volume) => [asFields(volume).name, asFields(volume)]));
  const volumeMounts = containersOf(spec).flatMap((container) => asList(container.volumeMounts).map(asFields));
  const mountsTokenByHand = volumeMounts.some(({ name, mountPath }) => {
    const volume = asFields(volumes.get(name));
    const projects = asList(asFields(volume.projected).sources).some(
      (each) => asFields(each).serviceAccountToken != null,
    );
    return TOKEN_PATH.test(asString(mountPath) ?? '') && (projects || volume.secret != null);
  });
  return {
    workload,
    specPath,
    account: { namespace, name: asString(spec.serviceAccountName) ?? asString(spec.serviceAccount) ?? 'default' },
    mountsToken: mountsTokenByHand || asBoolean(spec.automountServiceAccountToken),
    mounts: volumeMounts.flatMap(({ name, subPath }) =>
      mountsOf(asFields(volumes.get(name)), asString(subPath), namespace),
    ),
  };
}

const FILES: Shape = { name: true, secretName: true, items: { key: true, path: true } };
const POD: Shape = {
  serviceAccountName: true,
  serviceAccount: true,
  automountServiceAccountToken: true,
  volumes: {
    name: true,
    configMap: FILES,
    secret: FILES,
    projected: { sources: { configMap: FILES, secret: FILES, serviceAccountToken: { path: true } } },
  },
};

/** Adds what `readAgent` reads to an already trimmed spec. Arguments may hold secrets, so only their gist is kept. */
export function trimAgentSpec(spec: Fields, trimmed: Fields): unknown {
  const containers = (list: string): unknown[] =>
    asList(spec[list]).map((container, index) => ({
      ...asFields(asList(trimmed[list])[index]),
      ...asFields(project(container, { volumeMounts: { name: true, mountPath: true, subPath: true } })),
      ...(namesKuscia(asFields(container)) ? { command: ['kuscia'] } : {}),
    }));
  const lists = { containers: containers('containers'), initContainers: containers('initContainers') };
  return overlay({ ...trimmed, ...lists }, project(spec, POD));
}
