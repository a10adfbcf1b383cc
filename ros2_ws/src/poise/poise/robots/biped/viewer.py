"""The 3-D view of the biped, its next footstep and any world: `STACK_JSON`."""

import sys
from typing import Any

from poise.navigation.stack import layout_of, sensor_values
from poise.viewer import show
from poise_core.biped.constants import JOINT_POSITIONS
from poise_core.go1.link import drain, open_lcm
from poise_ros.biped.messages import read_state
from poise_ros.messages import read_vector
from poise_ros.runtime import Runtime
from poise_ros.stack import NodeSpec, Stack
from poise_sim.biped.plant import biped_spec
from poise_sim.navigation.scene import SCENE_CHANNEL, Scene
from poise_sim.navigation.scenery import pose_world


def main(stack: Stack) -> None:
    listener = NodeSpec(name="view", factory="poise_ros.node:StackNode")
    runtime = Runtime(stack.with_node(listener), [listener.name])
    heard: dict[str, Any] = {}
    topics = ["odom", "joint_states", "footsteps"]
    runtime.nodes[listener.name].subscribe_together(topics, lambda *m: heard.update(state=m))
    sensor = sensor_values(stack)
    layout, link = (layout_of(sensor), open_lcm(sensor["lcm_url"])) if sensor else (None, None)
    if link:
        link.subscribe(SCENE_CHANNEL, heard.__setitem__).set_queue_capacity(0)
    slots, ball = (len(layout.boxes), layout.ball_xy is not None) if layout else (0, False)
    spec = biped_spec(slots=slots, ball=ball)
    spec.worldbody.add_body(mocap=True).add_geom(size=(0.04, 0, 0), rgba=(0.1, 0.7, 0.3, 0.6))
    model = spec.compile()

    def pose(data: Any, camera: Any) -> None:
        runtime.run_ready()
        if link:
            drain(link)
        if "state" in heard:
            odometry, joints, footsteps = heard.pop("state")
            data.qpos[: JOINT_POSITIONS.stop] = read_state(odometry, joints)[0]
            data.mocap_pos[:, :2] = read_vector(footsteps, ("first_x", "first_y"))
        if layout and SCENE_CHANNEL in heard:
            pose_world(model, data, layout, Scene.decode(heard.pop(SCENE_CHANNEL)))
        camera.lookat[:] += 0.1 * ((*data.qpos[:2], 0.6) - camera.lookat)

    distance_m, elevation = (8.0, -55.0) if layout else (3.5, -15.0)
    show(model, pose, distance=distance_m, azimuth=120.0, elevation=elevation)


if __name__ == "__main__":
    main(Stack.model_validate_json(sys.argv[1]))
