import base from "./base.css";
import charts from "./charts.css";
import controls from "./controls.css";
import messages from "./messages.css";

export const css = base + controls + messages + charts;
