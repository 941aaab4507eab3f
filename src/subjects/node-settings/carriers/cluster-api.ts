/** Cluster API's kubeadm bootstrap and control plane objects. */
import { posix } from 'node:path';
import { asFields, pick, withValue } from '../../../text/value.js';
import type { Embedded } from '../embedded.js';
import { lastValue } from '../formats/flags.js';
import { machinePlans, readMachine, redactMachine, type Machine } from '../machine.js';
import type { Cursor } from '../origin.js';
import type { Part } from '../parts.js';
import { declaredVersion, KUBELET_DRIVER, type Plan } from '../plan.js';
import type { Carrier } from './carrier.js';
import { kubeadmDriver, readRegistration, type Registration } from './kubeadm.js';

interface Phase {
  readonly configuration: Cursor;
  readonly registration: Registration;
  readonly patchFolder?: string;
}

/** Controllers write out empty configurations for a phase that never runs, so only those with content count. */
function phasesOf(spec: Cursor): Phase[] {
  const phases = (['init', 'join'] as const).map((phase) => {
    const configuration = spec.at(`${phase}Configuration`);
    const patchFolder = configuration.at('patches', 'directory').string;
    return { configuration, registration: readRegistration(phase, configuration), patchFolder };
  });
  const used = phases.filter(
    ({ configuration, patchFolder }) =>
      patchFolder !== undefined || Object.keys(asFields(configuration.at('nodeRegistration').value)).length > 0,
  );
  return used.length > 0 ? used : phases.slice(1);
}

function machineOf(spec: Cursor, embedded: Embedded): Machine {
  const files = spec
    .at('files')
    .items()
    .map((file) => ({
      path: file.at('path').string ?? '',
      open() {
        const { string: content, origin } = file.at('content');
        const encoding = file.at('encoding').string ?? '';
        if (content === undefined) return undefined;
        const gzip = encoding.includes('gzip');
        // A JSON string cannot hold raw gzip, so under plain `gzip` it is usually base64 too.
        const isBase64 = encoding.includes('base64') || (gzip && !content.startsWith('\x1f'));
        return embedded.decode(content, origin, { transfer: isBase64 ? 'base64' : undefined, gzip });
      },
    }));
  return readMachine(files, embedded);
}

function plansOf(object: Cursor, spec: Cursor, embedded: Embedded): Plan[] {
  const machine = machineOf(spec, embedded);
  const phases = phasesOf(spec);
  const version = declaredVersion(object.at('spec', 'version'));
  // No release of Cluster API that serves v1beta2 supports a kubeadm before 1.22.
  const isRecent = !version && /\/v1(?:beta[2-9])?$/.test(object.at('apiVersion').string ?? '');
  const applies = ({ patchFolder }: Phase, { file }: Part): boolean =>
    patchFolder !== undefined && posix.join(patchFolder, posix.basename(file)) === file;

  return phases.flatMap((phase) => {
    const { registration } = phase;
    // A patch that no phase names is judged all the same: a ClusterClass may add the folder later.
    const parts = machine.parts.filter(
      (part) => part.role !== 'patch' || applies(phase, part) || !phases.some((other) => applies(other, part)),
    );
    const ownConfig = lastValue(registration.flags, 'config') !== undefined;
    return machinePlans({ ...machine, parts: [...parts, registration] }, spec.origin, embedded).map((plan): Plan => {
      // Cluster API gives kubeadm no KubeletConfiguration, so joining nodes download kubeadm's defaults too.
      const isHidden = machine.unseen.length > 0 || embedded.unchecked !== undefined;
      const ownDriver = plan.fragment ? undefined : KUBELET_DRIVER;
      const defaultDriver = isHidden ? undefined : ownConfig ? ownDriver : kubeadmDriver(isRecent);
      return { ...plan, scope: registration.phase, version, defaultDriver, fleet: 'elsewhere' };
    });
  });
}

/** `path` leads to the KubeadmConfigSpec. */
export function clusterApi(...path: string[]): Carrier {
  return {
    plans: (object, embedded) => plansOf(object, object.at(...path), embedded),
    redact(object, embedded) {
      const spec = object.at(...path);
      const phases = phasesOf(spec).map(({ configuration, registration, patchFolder }): [string, unknown] => [
        `${registration.phase}Configuration`,
        {
          nodeRegistration: {
            ...pick(configuration.at('nodeRegistration').value, ['criSocket']),
            kubeletExtraArgs: registration.flags.map(({ name, value }) => ({ name, value })),
          },
          ...(patchFolder !== undefined && { patches: { directory: patchFolder } }),
        },
      ]);
      const files = redactMachine(machineOf(spec, embedded), embedded);
      const kept = withValue({}, path, { ...Object.fromEntries(phases), files });
      return { spec: { ...asFields(kept.spec), ...pick(object.at('spec').value, ['version']) } };
    },
  };
}
